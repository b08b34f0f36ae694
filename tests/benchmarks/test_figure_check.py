import json

from benchmarks.figures import main


def test_the_benchmark_counts_changed_and_faithful_summaries(tmp_path, capsys):
    doc = "The harbour will cost $4.37 billion."
    rows = [
        {"doc": doc, "summary": "It costs $4.37 billion.", "label": "1"},
        {"doc": doc, "summary": "It is dear.", "label": 1},
        {"doc": doc, "summary": "It is cheap.", "label": 0},
    ]
    (path := tmp_path / "rows.json").write_text(json.dumps(rows))
    main([str(path)])
    shares = [line.replace("|", " ").split()[-3:] for line in capsys.readouterr().out.splitlines()[2:]]
    assert shares == [["20", "20", "100.0%"], ["20", "20", "100.0%"], ["2", "0", "0.0%"]]
