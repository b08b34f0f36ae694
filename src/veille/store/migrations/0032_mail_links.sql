-- Hashes of the addresses that mails have held. They outlast the job, as a report or a memory may.
CREATE TABLE mail_links (digest TEXT PRIMARY KEY);
