"""Which RPC each route calls."""

import re
from dataclasses import dataclass
from functools import cached_property

from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor

from tacit.runtime.access import Role, role_needed
from tacit.v1 import orchestrator_pb2

SERVICE = orchestrator_pb2.DESCRIPTOR.services_by_name["OrchestratorService"]
_COLLECTIONS = {"run": "runs/", "suite": "suites/"}


@dataclass(frozen=True)
class Route:
    """As in Google's AIP-127, a field comes from the path, else from the body, else from the query."""

    verb: str
    path: str
    rpc: str
    body_field: str = ""
    """The one field that the body holds. By default a POST's body is the whole request."""

    @cached_property
    def method(self) -> MethodDescriptor:
        method: MethodDescriptor = SERVICE.methods_by_name[self.rpc]
        return method

    @property
    def wire_name(self) -> str:
        return f"/{SERVICE.full_name}/{self.rpc}"

    @property
    def role(self) -> Role:
        return role_needed(self.wire_name)

    @cached_property
    def path_fields(self) -> dict[str, FieldDescriptor]:
        """By parameter. A request about one resource calls it `name`."""
        fields = self.method.input_type.fields_by_name
        return {each: fields.get(each) or fields["name"] for each in re.findall(r"{(\w+)}", self.path)}

    @cached_property
    def query_fields(self) -> list[FieldDescriptor]:
        if self.verb == "POST" and not self.body_field:
            return []
        taken = {self.body_field, *(field.name for field in self.path_fields.values())}
        return [field for field in self.method.input_type.fields if field.name not in taken]


def field_value(parameter: str, text: str) -> str:
    """A path holds an id where the field holds a name."""
    return _COLLECTIONS.get(parameter, "") + text


# The first match wins, and {run} would match "ID:watch".
ROUTES = (
    Route("POST", "/v1/runs", "CreateRun", body_field="run"),
    Route("GET", "/v1/runs", "ListRuns"),
    Route("POST", "/v1/runs:estimate", "EstimateRun"),
    Route("GET", "/v1/runs:compare", "CompareRuns"),
    Route("GET", "/v1/runs/{run}:watch", "WatchRun"),
    Route("POST", "/v1/runs/{run}:cancel", "CancelRun"),
    Route("POST", "/v1/runs/{run}:resume", "ResumeRun"),
    Route("POST", "/v1/runs/{run}:gate", "GateRun"),
    Route("GET", "/v1/runs/{run}", "GetRun"),
    Route("GET", "/v1/runs/{run}/report", "GetReport"),
    Route("GET", "/v1/runs/{run}/summary", "GetRunSummary"),
    Route("GET", "/v1/runs/{run}/verdict", "GetVerdict"),
    Route("GET", "/v1/runs/{run}/answers", "ListAnswers"),
    Route("GET", "/v1/runs/{run}/answer", "GetAnswer"),
    Route("GET", "/v1/runs/{run}/pictures/{sha256}", "GetPicture"),
    Route("GET", "/v1/summaries", "ListRunSummaries"),
    Route("GET", "/v1/trends", "ListTrends"),
    Route("POST", "/v1/gates", "CreateGate"),
    Route("POST", "/v1/gates:reset", "ResetGate"),
    Route("POST", "/v1/datasets:upload", "UploadDataset"),
    Route("POST", "/v1/pictures:findMissing", "FindMissingPictures"),
    Route("GET", "/v1/mounts", "ListMounts"),
    Route("GET", "/v1/models", "ListModels"),
    Route("GET", "/v1/suites", "ListSuites"),
    Route("POST", "/v1/suites/{suite}:trigger", "TriggerSuite"),
    Route("POST", "/v1/suites/{suite}:promote", "PromoteBaseline"),
    Route("GET", "/v1/suites/{suite}", "GetSuite"),
    Route("GET", "/v1/suites/{suite}/promotions", "ListPromotions"),
    Route("GET", "/v1/auditEvents", "ListAuditEvents"),
    Route("GET", "/v1/caller", "GetCaller"),
)
