"""What a model call costs."""

from goalgraph_shared.settings import Settings


def is_local(model: str) -> bool:
    return model == "local" or model.startswith("local:")


def cost_usd(settings: Settings, model: str, input_tokens: int, output_tokens: int) -> float | None:
    """None if the model has no known price."""
    configured = settings.models.get(model)
    if configured and (configured.input_usd_per_million, configured.output_usd_per_million) != (None, None):
        input_usd = input_tokens * (configured.input_usd_per_million or 0)
        return (input_usd + output_tokens * (configured.output_usd_per_million or 0)) / 1e6
    if is_local(model):
        return 0.0
    if settings.model_url or (configured and configured.url):
        return None
    import genai_prices  # Loads a large table.

    provider, _, name = model.partition(":")
    usage = genai_prices.Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    try:
        return float(genai_prices.calc_price(usage, name or model, provider_id=provider if name else None).total_price)
    except LookupError:
        return None


def no_price(model: str) -> str:
    return (
        f"the budget limits cost_usd, but the model {model!r} has no known price; set input_usd_per_million "
        f'and output_usd_per_million under [models."{model}"], or limit tokens instead'
    )
