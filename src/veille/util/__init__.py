"""Plain utilities that know nothing of jobs: text, words, amounts and signatures."""
