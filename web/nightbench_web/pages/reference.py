"""The OpenAPI document, for reading."""

from typing import Any

from fastapi import APIRouter, Response

from nightbench_service.api.dependencies import Anybody
from nightbench_web.api_examples import EXAMPLES
from nightbench_web.view import ViewDep

router = APIRouter()


@router.get("/docs")
def reference_page(view: ViewDep, _: Anybody) -> Response:
    document = view.request.app.openapi()
    topics: dict[str, list[dict[str, Any]]] = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            topic = operation.get("tags", ["other"])[0]
            topics.setdefault(topic, []).append({**operation, "method": method.upper(), "path": path})
    models = document["components"]["schemas"]
    return view.render("reference.html", about=document["info"], topics=topics, models=models, examples=EXAMPLES)
