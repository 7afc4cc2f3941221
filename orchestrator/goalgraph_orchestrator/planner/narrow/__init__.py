"""Planning with a constrained model, which cannot write the plan format but can answer narrow questions.

It says what kind of work the goal is and fills in that kind's form. Code makes an ordinary plan of the answers.
"""
