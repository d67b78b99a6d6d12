from playwright.sync_api import expect


def test_a_preset_fills_in_the_url_and_keeps_what_was_typed(page):
    page.goto("/t/main/connections/")
    url, model = page.get_by_label("Base URL"), page.get_by_label("Model", exact=True)
    page.get_by_label("API key").fill("sk-typed")
    page.get_by_role("button", name="Groq").click()
    expect(url).to_have_value("https://api.groq.com/openai/v1")
    expect(model).to_be_focused()
    page.get_by_role("button", name="Azure OpenAI").click()
    page.keyboard.type("acme")
    expect(url).to_have_value("https://acme.openai.azure.com/openai/v1")
    expect(model).to_have_attribute("placeholder", "The deployment's name")
    expect(page.get_by_label("API key")).to_have_value("sk-typed")
