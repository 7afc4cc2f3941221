from dataclasses import dataclass

from vendor_tools import Letter, find_vendor, open_account, send_letters

from goalgraph import agent, each, plan, repeat, task


@dataclass
class Review:
    is_accepted: bool
    feedback: str


@dataclass
class Draft:
    text: str
    review: Review


@plan
def onboard(name: str) -> Letter:
    """Open a vendor's account, and draft its welcome letter."""
    vendor = task(find_vendor, role="purchasing")(name=name)
    account = task(open_account, role="purchasing", needs=[vendor])(name=name)

    def revise(previous: Draft) -> Draft:
        text = agent(
            "writer",
            f"Write a short letter that welcomes {name} as a vendor. Their account is {account}, and we pay within "
            f"{vendor.days_to_pay} days. The last draft: {previous.text} What to change: {previous.review.feedback}",
        )
        review = agent("reviewer", f"Does this letter name the account and the days to pay? {text}", output=Review)
        return Draft(text, review)

    blank = Draft("none", Review(is_accepted=False, feedback="nothing"))
    final = repeat(blank, revise, until=lambda draft: draft.review.is_accepted, max=3)
    return Letter(to=vendor.email, text=final.text)


@plan
def onboard_vendors(names: list[str]) -> list[str]:
    """Onboard vendors, and send their letters once a person has read them."""
    letters = each(names, onboard)
    return task(send_letters, role="purchasing")(letters=letters)
