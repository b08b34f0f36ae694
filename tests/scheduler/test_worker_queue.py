"""The queue runs any task, and uses only what Procrastinate offers to other programs."""

import ast
import asyncio
import re
from contextlib import closing
from pathlib import Path

import veille
from veille.scheduler import worker_queue
from veille.store.opening import postgres as open_postgres

MODULE = Path(worker_queue.__file__)
TREE = ast.parse(MODULE.read_text())
SOURCES = {
    file: file.read_text()
    for file in Path(veille.__file__).parent.rglob("*")
    if file.suffix in (".py", ".sql")
}

# Add a name only if Procrastinate's API reference lists it.
DOCUMENTED_IMPORTS = {
    "procrastinate": {"App", "JobContext", "PsycopgConnector", "SyncPsycopgConnector"},
    "procrastinate.exceptions": {"AlreadyEnqueued", "ConnectorException"},
    "procrastinate.jobs": {"Job", "Status"},
}


def nodes(kind):
    return [node for node in ast.walk(TREE) if isinstance(node, kind)]


def test_one_module_imports_procrastinate():
    imports = re.compile(r"^\s*(from|import) procrastinate", re.MULTILINE)
    assert [file for file, text in SOURCES.items() if imports.search(text)] == [MODULE]


def test_no_sql_names_a_table_or_function_of_procrastinate():
    assert [file.name for file, text in SOURCES.items() if "procrastinate_" in text] == []


def test_only_documented_names_are_imported():
    imported = {}
    for node in nodes(ast.ImportFrom):
        if node.module.startswith("procrastinate"):
            imported.setdefault(node.module, set()).update(alias.name for alias in node.names)
    assert imported == DOCUMENTED_IMPORTS


def test_no_class_is_subclassed():
    assert [node.name for node in nodes(ast.ClassDef) if node.bases] == []


def test_no_attribute_of_another_object_is_replaced_or_private():
    foreign = [node for node in nodes(ast.Attribute) if ast.unparse(node.value) != "self"]
    replaced = [ast.unparse(node) for node in foreign if isinstance(node.ctx, ast.Store)]
    private = [ast.unparse(node) for node in foreign if re.match("_[a-z]", node.attr)]
    assert replaced == []
    assert private == []


def test_a_task_runs_once_for_each_key_even_if_another_fails(postgres, caplog):
    async def greeted(db):
        names = asyncio.Queue()

        async def greet(name):
            names.put_nowait(name.title())

        queue = worker_queue.TaskQueue(db, concurrency=1, stall_seconds=600)
        queue.register("greet", greet)
        async with queue.open(), asyncio.timeout(60):
            await queue.defer("greet", {"a": {"name": "ada"}, "broken": {"name": None}})
            await queue.defer("greet", {"a": {"name": "again"}, "b": {"name": "bob"}})
            consumer = asyncio.create_task(queue.consume())
            first_two = [await names.get(), await names.get()]
            consumer.cancel()
            await asyncio.wait([consumer])
        return first_two

    with closing(open_postgres(postgres)) as db:
        assert asyncio.run(greeted(db)) == ["Ada", "Bob"]
    assert "The task greet failed" in caplog.text
