"""The forms that change something. The orchestrator checks the caller's role; pages only hide the buttons."""

import hashlib
import uuid
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import APIRouter, Response

from tacit.client import TacitError
from tacit.client.run_settings import gate_rules, run_settings
from tacit.core.errors import DataError
from tacit.core.settings import RunSettings, Shapes
from tacit.core.wire import settings_from_proto
from tacit.gateway.console import links
from tacit.gateway.console.fields import filled_in, rule_fields, setting_fields
from tacit.gateway.console.visit import Form, Visit, Visiting, see_other
from tacit.runtime.http_errors import failure_of

router = APIRouter()


@router.get("/new")
def new_run(visit: Visiting, model: str = "", like: str = "") -> Response:
    """With `like`, the form asks what that run asked, and gates against it."""
    form = {"model": model, "dataset": "starter"}
    if like:
        run = visit.run(like)
        settings, defaults = settings_from_proto(run.run.settings), RunSettings()
        form = {
            each.name: each.text(settings[each.name])
            for each in setting_fields()
            if settings[each.name] != defaults[each.name]
        }
        form |= {
            "model": run.run.model,
            "dataset": run.run.dataset,
            "helpfulness_dataset": run.run.helpfulness_dataset,
            "baseline": run.name if run.can_be_compared else "",
        }
    return _run_form(visit, form)


def _run_form(
    visit: Visit, form: Mapping[str, str], error: str = "", status: int = HTTPStatus.OK
) -> Response:
    return visit.page(
        "new",
        status,
        form=form,
        error=error,
        nonce=uuid.uuid4().hex,
        models=[each.alias for each in visit.client.list_models()],
        datasets=list(visit.client.list_mounts()),
        settings=setting_fields(),
        rules=rule_fields(),
    )


@router.post("/runs")
def start_run(visit: Visiting, form: Form) -> Response:
    baseline = form.get("baseline", "").strip()
    try:
        rules = filled_in(rule_fields(), form)
        run = visit.client.create_run(
            form.get("model", ""),
            form.get("dataset", "").strip(),
            run_settings(**filled_in(setting_fields(), form)),
            baseline=baseline and links.run_name(baseline),
            rules=gate_rules(**rules) if rules else None,
            helpfulness_dataset=form.get("helpfulness_dataset", "").strip(),
            # With the form's nonce in it, a double click starts one run.
            request_id=hashlib.sha256(repr(form).encode()).hexdigest() if form.get("nonce") else "",
        )
    except (DataError, TacitError) as error:
        return _run_form(visit, form, str(error), failure_of(error).status)
    return see_other(links.run_url(run.name))


@router.post("/runs/{run_id}/cancel")
def cancel_run(visit: Visiting, run_id: str) -> Response:
    return see_other(links.run_url(visit.client.cancel_run(links.run_name(run_id)).name))


@router.post("/runs/{run_id}/resume")
def resume_run(visit: Visiting, run_id: str, form: Form) -> Response:
    given = filled_in(setting_fields(most=Shapes.PROGRESS), form)
    settings = run_settings(**given)
    run = visit.client.resume_run(links.run_name(run_id), **{name: getattr(settings, name) for name in given})
    return see_other(links.run_url(run.name))


@router.post("/runs/{run_id}/promote")
def promote_run(visit: Visiting, run_id: str, form: Form) -> Response:
    run, suite = visit.run(run_id), form.get("suite", "")
    visit.client.promote_baseline(f"suites/{suite}", run.run.model, run.name, form.get("reason", "").strip())
    return see_other(links.model_url(run.run.model, suite))


@router.post("/suites/{suite}/trigger")
def trigger_suite(visit: Visiting, suite: str) -> Response:
    runs = visit.client.trigger_suite(f"suites/{suite}")
    return see_other(links.run_url(runs[0].name) if len(runs) == 1 else links.url("/runs", suite=suite))
