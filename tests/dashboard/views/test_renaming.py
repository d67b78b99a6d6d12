"""Renaming and deleting datasets and connections, and archiving through the API."""

from playbooks.datasets.selectors import doubts
from playbooks.jobs.lifecycle import job_cancel
from playbooks.jobs.runner import job_run
from playbooks.jobs.tidy_schedules import tidy_schedule_set
from playbooks.models import Connection, Dataset, Job, Run, TidySchedule
from playbooks.traffic.live_examples import example_from_live
from tests.support.confirming import confirm
from tests.support.live import fail


def used_and_extended(desk):
    """A job on version 1 of parcels, and a run that was made an example of version 2."""
    job = desk.run(desk.dataset(), "evaluate")
    made = {"dataset_slug": "parcels", "input_text": "Damp", "expected": "freight"}
    example_from_live(actor=desk.operator, item=fail(desk), **made)
    return job


def test_all_that_names_a_dataset_follows_its_new_slug(desk):
    job, api, browser = used_and_extended(desk), desk.api("editor"), desk.browser("editor")
    tidy_schedule_set(
        actor=desk.operator, playbook=desk.playbook, every_days=7, dataset=job.dataset
    )
    desk.dataset(slug="taken")
    assert (
        "already a dataset"
        in browser.post("/t/acme/datasets/parcels/rename/", {"slug": "taken"}).text
    )
    assert api.send("PATCH", "/datasets/parcels", {"slug": "post"}).json()["version"] == 2
    assert api.get("/datasets/post?version=1").status_code == 200
    assert (TidySchedule.objects.get().dataset, Run.objects.get().example_in) == ("post", "post")
    assert browser.post("/t/acme/datasets/parcels/rename/", {"slug": "late"}).status_code == 404
    assert "tidy schedule of support" in api.send("DELETE", "/datasets/post").text


def test_a_deleted_dataset_frees_its_slug_and_leaves_its_jobs_whole(desk):
    job, api, browser = used_and_extended(desk), desk.api(), desk.browser()
    doubt = job.doubts.create(example=job.dataset.examples.first(), reason="Odd.")
    question = browser.post("/t/acme/datasets/parcels/delete/")
    assert "1 job used it" in question.text
    assert Dataset.objects.count() == 2
    confirm(browser, question)

    assert api.get("/datasets").json()["items"] == []
    assert list(Dataset.objects.values_list("slug", "version")) == [("parcels-deleted", 1)]
    assert Run.objects.get().example_in == ""
    assert doubts.doubt(desk.operator, doubt.pk).status == "outdated"
    assert "wet parcel" in browser.get(f"/t/acme/jobs/{job.pk}/").text
    assert "This dataset was deleted" in browser.get("/t/acme/datasets/parcels-deleted/").text
    assert api.send("DELETE", "/datasets/parcels-deleted/examples/0").status_code == 409
    again = {"kind": "evaluate", "dataset": "parcels-deleted"}
    assert api.post("/playbooks/support/jobs", again).status_code == 422

    assert desk.dataset().version == 1
    assert api.send("DELETE", "/datasets/parcels").status_code == 204
    assert Dataset.objects.count() == 1


def test_a_queued_job_follows_its_renamed_connection(desk, model_server):
    desk.connect(model_server)
    job, api = desk.start(desk.dataset(), "evaluate"), desk.api()
    assert api.send("PATCH", "/connections/local", {"slug": "builtin"}).status_code == 422
    assert api.send("PATCH", "/connections/local", {"slug": "near"}).json()["has_key"]
    assert api.get("/playbooks/support/program").json()["student"] == "near"
    job_run(job.pk)
    assert Job.objects.get().status == "succeeded"


def test_a_connection_is_deleted_only_once_nothing_uses_it(desk, model_server):
    desk.connect(model_server)
    job, api, browser = desk.start(desk.dataset(), "evaluate"), desk.api(), desk.browser()
    assert "in the program of support" in browser.get("/t/acme/connections/local/rename/").text
    builtin = {"instruction": "", "student": "builtin", "teacher": "builtin"}
    desk.set_program(**builtin)
    assert f"in use by job {job.pk}" in api.send("DELETE", "/connections/local").text
    job_cancel(actor=desk.operator, job=job)
    desk.new_playbook("undecided")
    question = browser.post("/t/acme/connections/local/delete/")
    assert "default model of undecided" in question.text
    confirm(browser, question)

    assert not Connection.objects.exists()
    assert "local has been deleted" in api.post(f"/jobs/{job.pk}/resume").text
    assert browser.get(f"/t/acme/jobs/{job.pk}/").status_code == 200
    assert "connection local" in browser.get("/t/acme/audit/").text


def test_a_playbook_is_archived_and_brought_back_through_the_api(desk):
    api, bullet = desk.api("admin"), {"section": "a", "content": "Ask for the order number."}
    assert api.post("/playbooks/support/archive").json()["archived_at"]
    assert api.post("/playbooks/support/bullets", bullet).status_code == 409
    assert api.post("/playbooks/support/unarchive").json()["archived_at"] is None
    assert api.post("/playbooks/support/bullets", bullet).status_code == 201
