from collections import Counter

from tests.support.projects import node
from tests.support.shapes import analysis_of, groups_of


def parts(nodes, limit):
    return {name: groups[-1] for name, groups in groups_of(analysis_of(nodes, max_group_size=limit)).items()}


def test_parts_follow_folders():
    nodes = [node(f"bronze/{folder}/{folder}{n}") for folder in ("crm", "web") for n in range(6)]
    found = parts([*nodes, node("bronze/loose"), node("silver/s"), node("gold/g")], 10)
    assert Counter(found.values()) == {"bronze_crm": 6, "bronze_web": 6, "bronze_other": 1, "silver": 1, "gold": 1}


def test_folders_that_read_each_other_lose_only_the_node_against_the_flow():
    """crm -> web six times, and web0 -> crm.back"""
    nodes = [node(f"bronze/crm/crm{n}") for n in range(6)] + [node(f"bronze/web/web{n}", f"crm{n}") for n in range(6)]
    found = parts([*nodes, node("bronze/crm/back", "web0")], 10)
    assert Counter(found.values()) == {"bronze_crm": 6, "bronze_web": 6, "bronze_cross-folder": 1}


def test_adding_one_model_moves_few_others():
    nodes = [node(f"bronze/m{n:03}", *([f"m{n // 2:03}"] if n % 5 == 4 else [])) for n in range(600)]
    before = parts(nodes, 60)
    moves = []
    for number in range(0, 600, 15):
        after = parts([*nodes, node(f"bronze/m{number:03}_new")], 60)
        moves.append(sum(after[name] != part for name, part in before.items()))
    assert sorted(moves)[len(moves) * 3 // 4] == 0
    assert sum(moves) / len(moves) < 10
