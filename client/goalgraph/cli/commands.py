"""Every command, with where it lives and what `--help` says of it."""

COMMANDS = {
    "Goals": {
        "run": ("submitting:run", "Submit a goal, show its progress and print its result."),
        "plan": ("submitting:plan", "Print the plan for a goal, and run nothing."),
        "submit": ("submitting:submit", "Submit a goal to a running service and print its id."),
        "status": ("goals:status", "Show a goal and its tasks."),
        "watch": ("goals:watch", "Follow a goal until it ends."),
        "result": ("results:result", "Print a goal's result, or fetch its files."),
        "list": ("goals:list_goals", "List goals, newest first."),
        "cancel": ("goals:cancel", "Stop a goal."),
        "retry": ("retries:retry", "Run a goal's failed tasks again, or roll back to a task."),
        "delete": ("retention:delete", "Remove a goal with its data."),
    },
    "Requests": {
        "requests": ("requests:list_requests", "List what waits for a person."),
        "approve": ("requests:approve", "Approve a request."),
        "reject": ("requests:reject", "Reject a request."),
        "answer": ("requests:answer", "Answer a request."),
    },
    "Explain and reuse": {
        "why": ("provenance:why", "Show what a result rests on, or what blocks a task."),
        "refresh": ("refreshing:refresh", "Redo only what changed files affect."),
        "export": ("provenance:export", "Write a goal's whole record as one archive."),
        "recipes": ("recipes:app", "List, show, save and delete named plans."),
        "memory": ("memory:app", "List and delete the notes that goals keep."),
        "eval": ("evaluating:evaluate", "Compare arrangements and models on your own goals."),
    },
    "Processes": {
        "up": ("up:up", "Run the whole service on this machine."),
        "serve": ("processes:serve", "Run the API and the coordinator."),
        "planner": ("processes:planner", "Run the planner service."),
        "worker": ("processes:worker", "Run a worker for one or more roles."),
        "flower": ("processes:flower", "Run Flower."),
    },
    "Operations": {
        "queues": ("pools:queues", "Show each role's backlog, workers and slots."),
        "scale": ("pools:scale", "Set how many processes a role has under `up`."),
        "keys": ("keys:app", "Create, list and revoke keys."),
        "doctor": ("doctor:doctor", "Check the set-up, and say how to mend it."),
        "migrate": ("retention:migrate", "Bring the database to this version's schema."),
        "prune": ("retention:prune", "Remove old goals, and then unused blobs."),
    },
}
