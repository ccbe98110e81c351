"""Plays one round of an arena. Usage: python bot.py ARENA-URL KEY-FILE"""

import sys

import foreseal

arena, key = sys.argv[1:]
answers = {
    question["id"]: {"mean": question["history"][-1]["value"], "sd": 1.5}  # Your model goes here.
    for question in foreseal.questions(arena)
    if question["kind"] == "number" and question["history"]
}
if answers:
    reply = foreseal.submit(arena, foreseal.seal(arena, key, answers)["file"])
    print(len(reply["receipts"]), "accepted")
