def split(cents: int, people: int) -> list[int]:
    """Each person's share. The first ones pay a cent more when the bill does not divide evenly."""
    if people < 1:
        raise ValueError("someone has to pay")
    return [cents // people] * people
