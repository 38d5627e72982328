"""Describes what programs can rely on, as a tree of names that `compare.py` holds against an earlier release's.

A node maps each name to another node. `$required` lists the names that a caller must give. A model is stored once in
its part, as `$Name`, and `$shapes` lists the models whose names count as a node's own. `= x` is an allowed value.
"""

import inspect
import json
import os
import re
import subprocess
import symtable
import sys
import tempfile
from contextlib import closing
from enum import EnumType
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import walk_packages
from typing import Literal, get_args, get_origin
from unittest import mock

import typer
import yaml
from fastapi import FastAPI
from pydantic import BaseModel

import nightbench_schemas
from nightbench_runners.measured.probes.discover import PLUGIN_GROUP
from nightbench_runners.project.config import Config as RunnerConfig
from nightbench_schemas.settings import ProjectSettings
from nightbench_service.config import Config as ServiceConfig
from nightbench_service.service import Service
from nightbench_web.app import create_app

ROOT = Path(nightbench_schemas.__file__).parents[2]
INTERNAL_SCHEMAS = ("attachments", "case_ids", "codec", "legs", "merge_queue")
"""Code that components share. It defines no model, and docs/compatibility.md leaves it out of the promise."""


def describe(imports):
    """Every part of the surface. `imports` gives the Python names to look at, by module."""
    return {
        "commands": commands(),
        "routes": routes(),
        "settings": settings(),
        "plugins": plugins(),
        "action": action(),
        "python": python(imports),
    }


def write_surface(path):
    """Records this release's surface, with one line for each command, route, shape and module."""
    parts = []
    for part, node in describe(public_imports()).items():
        lines = (f"{json.dumps(name)}:{json.dumps(node[name], separators=(',', ':'))}" for name in sorted(node))
        parts.append(f'"{part}":{{\n' + ",\n".join(lines) + "\n}")
    path.write_text("{\n" + ",\n".join(parts) + "\n}\n")


def commands():
    found = {}
    for entry in entry_points(group="nightbench.commands"):
        app = target = entry.load()
        if not isinstance(target, typer.Typer):
            app = typer.Typer(add_completion=False)
            app.command()(target)
        found[entry.name] = _command(typer.main.get_command(app))
    return found


def _command(command):
    node = {name: _command(each) for name, each in getattr(command, "commands", {}).items()}
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for parameter in command.params:
        if parameter.hidden:
            continue
        names = [*parameter.opts, *parameter.secondary_opts]
        if parameter in arguments:
            names = [f"argument {arguments.index(parameter) + 1}"]
        traits = list(_literals(parameter.type_descriptor.annotation))
        traits.append("switch" if getattr(parameter, "is_flag", False) else "value")
        traits += ["repeats"] if parameter.multiple or parameter.nargs == -1 else []
        variables = [parameter.envvar] if isinstance(parameter.envvar, str) else parameter.envvar or []
        for name in names:
            node[name] = _leaves([*traits, *variables])
        _require(node, names[0], parameter.required)
    return node


def routes():
    document = _openapi_with_pages()
    found = {f"${name}": _shape(schema) for name, schema in document["components"]["schemas"].items()}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            # A caller never writes the name of a parameter in the path.
            found[f"{method.upper()} " + re.sub(r"{.*?}", "{}", path)] = _operation(operation)
    return found


def _openapi_with_pages():
    include_router = FastAPI.include_router

    def include_in_schema(app, router, **options):
        include_router(app, router, **options | {"include_in_schema": True})

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(FastAPI, "include_router", include_in_schema):
        config = ServiceConfig(data_dir=folder, database_url=None, broker_url=None, admin_token="unused")
        with closing(Service.open(config)) as service:
            return create_app(service, []).openapi()


def _operation(operation):
    node = {}
    for parameter in operation.get("parameters", ()):
        if parameter["in"] != "path":
            name = f"{parameter['in']} {parameter['name']}"
            node[name] = _shape(parameter["schema"])
            _require(node, name, parameter.get("required"))
    if body := operation.get("requestBody"):
        node["body"] = {media: _shape(content["schema"]) for media, content in body["content"].items()}
        _require(node, "body", body.get("required"))
    for status, response in operation["responses"].items():
        if status.startswith(("2", "3")):
            contents = response.get("content", {}).values()
            node[f"response {status}"] = _shape({"anyOf": [each.get("schema", {}) for each in contents]})
    return node


def _shape(schema):
    """The fields, types and listed values of a JSON Schema, over all its alternatives."""
    node = {name: _shape(each) for name, each in schema.get("properties", {}).items()}
    for name in schema.get("required", ()):
        _require(node, name)
    if "$ref" in schema:
        node["$shapes"] = ["$" + schema["$ref"].rpartition("/")[2]]
    if schema.get("type") not in (None, "null", "object", "array"):
        node |= _leaves(["(integer)", "(number)"] if schema["type"] == "number" else [f"({schema['type']})"])
    node |= _leaves(f"= {value}" for value in ([schema["const"]] if "const" in schema else schema.get("enum", ())))
    members = [schema.get("items"), schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
    if members := [member for member in members if isinstance(member, dict)]:
        node["[]"] = _shape({"anyOf": members})
    for alternative in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())):
        node = merged(node, _shape(alternative))
    return node


def merged(first, second):
    both = {
        name: first[name] + second[name] if name.startswith("$") else merged(first[name], second[name])
        for name in first
        if name in second
    }
    return first | second | both


def settings():
    found = {}
    for title, model in (("project", ProjectSettings), ("nightbench.toml", RunnerConfig), ("service", ServiceConfig)):
        schema = model.model_json_schema()
        if prefix := model.model_config.get("env_prefix"):
            schema["properties"] = {prefix + name.upper(): each for name, each in schema["properties"].items()}
        found[title] = _shape(schema)
        found |= {f"${name}": _shape(each) for name, each in schema.get("$defs", {}).items()}
    # Clients and suites use their variables directly, and no model lists them.
    sources = [*(ROOT / "client").rglob("*.py"), *(ROOT / "runners").rglob("*.py")]
    found["client and runner"] = _leaves(_matches(r'"(NIGHTBENCH_[A-Z_]*[A-Z])"', sources))
    found["docker-compose.yml"] = _leaves(_matches(r"\$\{(NIGHTBENCH_\w+)", [ROOT / "docker-compose.yml"]))
    return found


def plugins():
    [plugin] = [entry for entry in entry_points(group="pytest11") if entry.dist.name == "nightbench"]
    command = [sys.executable, "-m", "pytest", "-c", os.devnull, "--noconftest", "-p", plugin.module]
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    usage, markers = (
        subprocess.check_output([*command, flag], env=variables, text=True) for flag in ("--help", "--markers")
    )
    return {
        "pytest options": _leaves(re.findall(r"--nightbench[\w-]+", usage)),
        "pytest markers": {
            name: _leaves(re.findall(r"\w+", parameters))
            for name, parameters in re.findall(r"@pytest\.mark\.(nightbench\w*)\((.*?)\)", markers)
        },
        "probe entry point": _leaves([PLUGIN_GROUP]),
    }


def action():
    document = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = _leaves(document["inputs"])
    for name, each in document["inputs"].items():
        _require(inputs, name, each.get("required"))
    return {"inputs": inputs, "outputs": _leaves(document["outputs"])}


def public_imports():
    """By module: what the manual imports, and all that the schemas and the snapshot modules in the manual define."""
    found = {"nightbench": set(import_module("nightbench").__all__)}
    for module, names in _matches(r"(?m)^from (nightbench[\w.]*) import (.+)", (ROOT / "docs").glob("*.md")):
        found.setdefault(module, set()).update(names.split(", "))
    whole = [module for module in found if module.startswith("nightbench_snapshots.")]
    schemas = [each.name for each in walk_packages(nightbench_schemas.__path__) if each.name not in INTERNAL_SCHEMAS]
    whole += [f"nightbench_schemas.{name}" for name in schemas]
    for module in whole:
        symbols = symtable.symtable(inspect.getsource(import_module(module)), module, "exec").get_symbols()
        defined = {symbol.get_name() for symbol in symbols if symbol.is_assigned() and not symbol.is_imported()}
        found.setdefault(module, set()).update(name for name in defined if not name.startswith("_"))
    return {module: sorted(names) for module, names in found.items()}


def python(imports):
    """Those of the names that can be imported, wherever they are defined."""
    found = {}
    for name, members in imports.items():
        try:
            module = import_module(name)
        except ModuleNotFoundError:
            continue
        found[name] = {member: _object(getattr(module, member)) for member in members if hasattr(module, member)}
    return found


def _object(value):
    if inspect.isclass(value) and get_origin(value) is None:
        return _class(value)
    if inspect.isroutine(value):
        return {"()": _parameters(inspect.signature(value))}
    return _literals(value)


def _class(cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("nightbench")]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    names = {name for name in names if not name.startswith(("_", "model_"))}
    names |= {"__enter__", "__iter__", "__len__", "__getitem__"} & {name for base in own for name in vars(base)}
    node = {}
    for name in sorted(names):
        member = getattr(cls, name, None)
        node[name] = _object(member) if inspect.isroutine(member) else {}
    node |= _leaves(f"is a {base.__name__}" for base in own[1:] if issubclass(base, Exception))
    if issubclass(cls, BaseModel):
        for name, field in cls.model_fields.items():
            node[name] = _literals(field.annotation)
            _require(node, name, field.is_required())
    elif any("__init__" in vars(base) or "_fields" in vars(base) for base in own):
        node["()"] = _parameters(inspect.signature(cls))
    return node


def _parameters(signature):
    node = {}
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "self"]
    for place, parameter in enumerate(parameters, 1):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            node["*" if parameter.kind is parameter.VAR_POSITIONAL else "**"] = {}
        else:
            node[parameter.name] = {} if parameter.kind is parameter.KEYWORD_ONLY else _leaves([f"position {place}"])
            _require(node, parameter.name, parameter.default is parameter.empty)
    return node


def _literals(annotation):
    if get_origin(annotation) is Literal:
        return _leaves(f"= {value}" for value in get_args(annotation))
    if isinstance(annotation, EnumType):
        return _leaves(f"= {member.value}" for member in annotation)
    return {name: {} for argument in get_args(annotation) for name in _literals(argument)}


def _matches(pattern, files):
    return sorted({match for file in files for match in re.findall(pattern, file.read_text())})


def _leaves(names):
    return {name: {} for name in names}


def _require(node, name, required=True):
    if required:
        node.setdefault("$required", []).append(name)
