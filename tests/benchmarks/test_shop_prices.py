import json

from benchmarks.shops import main
from tests.support.shops import page, shop


def test_the_benchmark_counts_right_refused_and_wrong(tmp_path, capsys):
    refresh = '<meta http-equiv="refresh" content="0; url=/elsewhere">'
    pages = {"a": shop(5), "b": shop(6, "SoldOut"), "c": refresh + page(body="<h1>Cup</h1><p>5 €</p>")}
    for name, body in pages.items():
        (tmp_path / name).write_text(body)
    labels = [
        {"file": each, "url": f"https://{each}.example/p", "price": ["5"], "stock": "in stock"}
        for each in pages
    ]
    (tmp_path / "pages.json").write_text(json.dumps(labels))
    main([str(tmp_path)])
    lines = [" ".join(each.replace("|", " ").split()) for each in capsys.readouterr().out.splitlines()]
    assert lines[-4:] == ["price, all 1 1 1 1 of 1", "stock, all 1 1 1", "Wrong price: b", "Wrong stock: b"]
