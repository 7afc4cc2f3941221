"""From a question and the survey's passages to tasks that find the figures and calculate.

`formulas` is the way in. `relevance` picks the figures, `opinions` asks the model, and `look_ups` writes the tasks.
"""
