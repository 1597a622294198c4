"""The OpenAPI document."""

from importlib.metadata import version

from tacit.gateway.api import flagger
from tacit.gateway.api.calls import JSON, JSON_LINES
from tacit.gateway.api.routes import ROUTES, SERVICE, Route
from tacit.gateway.api.schemas import Schema, Schemas, comment, reference
from tacit.runtime.access import Role

_ERROR: Schema = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "status", "message"],
            "properties": {
                "code": {"type": "integer", "description": "The HTTP status."},
                "status": {"type": "string", "description": "The gRPC status, such as NOT_FOUND."},
                "message": {"type": "string", "description": "The cause and the fix."},
            },
        }
    },
}


def openapi_document() -> Schema:
    schemas = Schemas()
    schemas.by_name |= {"Error": _ERROR, "FlaggerPayload": flagger.FlaggerPayload.model_json_schema()}
    paths: dict[str, Schema] = {}
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.verb.lower()] = _of_route(route, schemas)
    for hook in flagger.HOOKS:
        paths[hook.path] = {"post": _of_hook(hook, schemas)}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tacit", "version": version("tacit-eval")},
        "paths": paths,
        "components": {
            "schemas": schemas.by_name,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _of_route(route: Route, schemas: Schemas) -> Schema:
    method, request = route.method, route.method.input_type
    output = schemas.of_message(method.output_type)
    if method.server_streaming:
        success = _content({"anyOf": [output, reference("Error")]}, "One message on each line.", JSON_LINES)
    else:
        success = _content(output, comment(method.output_type.name))
    operation = _operation(route.rpc, comment(SERVICE.name, route.rpc), route.role, {"200": success})
    operation["parameters"] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in route.path_fields
    ]
    for field in route.query_fields:
        schema = {"schema": schemas.of_field(field)}
        operation["parameters"].append(
            {"name": field.json_name, "in": "query", "description": comment(request.name, field.name)}
            | ({"content": {JSON: schema}} if field.message_type else schema)
        )
    if method.client_streaming:
        body = _content(schemas.of_message(request), "One message on each line.", JSON_LINES)
    elif route.body_field:
        body = _content(schemas.of_field(request.fields_by_name[route.body_field]))
    else:
        rest = [field for field in request.fields if field not in route.path_fields.values()]
        body = _content(
            schemas.of_fields(request, rest) if route.path_fields else schemas.of_message(request)
        )
    return operation | ({"requestBody": body} if route.verb == "POST" else {})


def _of_hook(hook: flagger.Hook, schemas: Schemas) -> Schema:
    gate = schemas.of_message(SERVICE.methods_by_name["CreateGate"].output_type)
    meanings = {200: "Yes.", flagger.NO: "No.", flagger.NOT_DONE: "The run has not ended."}
    responses = {str(status): _content(gate, meaning) for status, meaning in meanings.items()}
    if not hook.gives_gate:
        responses = {"200": _content({"type": "object"}, "Done.")}
    body = _content(reference("FlaggerPayload")) | {"required": True}
    return _operation(hook.name, hook.summary, flagger.ROLE, responses) | {"requestBody": body}


def _operation(name: str, summary: str, role: Role, responses: Schema) -> Schema:
    return {
        "operationId": name,
        "description": summary,
        "security": [{"token": [role.name.lower()]}],
        "responses": responses | {"default": _content(reference("Error"), "The request failed.")},
    }


def _content(schema: Schema, description: str = "", media_type: str = JSON) -> Schema:
    return {"description": description, "content": {media_type: {"schema": schema}}}
