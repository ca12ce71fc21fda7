"""The web admin follows a restore that runs in the background."""

from playwright.sync_api import expect

from tests.lifecycle.graphs import config_map
from tests.lifecycle.test_large_restore import begin, deleted_family
from tests.lifecycle.test_restore import create


def test_its_page_shows_its_progress_and_what_could_not_come_back(page, api, namespace):
    deleted_family(api, namespace, 5)
    create(api, config_map(namespace, "c002"))
    asked = begin(api, "configmaps", "owner", namespace, per_commit=1)

    page.goto(f"/ui/deleted?namespace={api.create_namespace()}")
    expect(page.get_by_role("region", name="Restores in the background")).to_have_count(0)
    page.goto(f"/ui/deleted?namespace={namespace}")
    page.locator(f'a[href$="{asked["id"]}"]').click()

    progress = page.get_by_role("region", name="Progress")
    expect(progress).to_contain_text("5 of 6 objects are done, and 1 failed")
    expect(progress).to_contain_text("already exists")
