"""dbt projects and selectors, made from a seed. JSON is YAML, so dbt reads the files as they are."""

import json
from random import Random

FOLDERS = ["staging", "staging/crm", "marts", "marts/orders", "base", "my dims", ""]
TAGS = ["daily", "day", "pii", "orders"]
META = [1, "1", True, "true", 1.0, [1, "a"], "a", None]


class Project:
    def __init__(self, seed):
        self.random = Random(seed)
        self.models = self.random.choice(["models", "models", "models", "src/sql"])
        self.files = {}
        self.refs = ["source('raw', 'orders')", "source('raw', 'crm.people')"]
        self.names = []  # of nodes, as a selector may give them
        self.properties = {}
        self._write_nodes()
        self.paths = sorted(
            {"/".join(parts[:end]) for parts in map(self._parts, self.files) for end in range(1, len(parts) + 1)}
        )
        self.selectors = []
        for number in range(40):
            self.selectors.append({"name": f"s{number}", "definition": self._definition(0)})
        if self.random.random() < 0.4:
            self.random.choice(self.selectors)["default"] = True
        self.files["selectors.yml"] = {"selectors": self.selectors}

    def write(self, folder):
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def flags(self):
        """The flags of one `dbt ls`."""
        kind = self.random.random()
        select, exclude = ["--select", self._text()], ["--exclude", self._text()]
        return select if kind < 0.7 else [*select, *exclude] if kind < 0.93 else exclude

    @staticmethod
    def _parts(file):
        return file.removeprefix("dbt_packages/billing/").replace(" ", "?").split("/")

    def _describe(self, file, section, entry):
        self.properties.setdefault(file, {}).setdefault(section, []).append(entry)

    def _query(self, most=2, **config):
        random = self.random
        config["tags"] = random.sample(TAGS, random.choice([0, 0, 1, 2]))
        parents = random.sample(self.refs, random.randint(most - 1, most))
        return f"{{{{ config(**{config!r}) }}}} select 1 as id " + " ".join(f"{{{{ {ref} }}}}" for ref in parents)

    def _add(self, name, ref=None):
        self.names.append(name)
        if ref:
            self.refs.append(ref)

    def _write_nodes(self):
        random, files, top = self.random, self.files, self.models
        files["dbt_project.yml"] = f"name: shop\nprofile: shop\nmodel-paths: [{top}]\non-run-start: select 1\n"
        files["profiles.yml"] = {"shop": {"target": "a", "outputs": {"a": {"type": "duckdb", "path": ":memory:"}}}}
        files["dbt_packages/billing/dbt_project.yml"] = "name: billing\n"
        tables = [{"name": "orders", "config": {"tags": ["daily"]}}, {"name": "crm.people"}]
        self._describe(f"{top}/{random.choice(FOLDERS)}/sources.yml", "sources", {"name": "raw", "tables": tables})
        self._describe(f"{top}/groups.yml", "groups", {"name": "finance", "owner": {"name": "a"}})
        files["seeds/geo/countries.csv"] = "id\n1\n"
        self._add("countries", "ref('countries')")
        files[f"{top}/{random.choice(FOLDERS)}/off.sql"] = "{{ config(enabled=false) }} select 1"
        in_package = random.choice([0, 0.15, 0.15, 0.6])
        for number in range(14):
            self._write_model(number, "dbt_packages/billing/models" if random.random() < in_package else top)
            if number == 4:
                query = self._query(strategy="check", check_cols="all", unique_key="id", target_schema="a")
                files["snapshots/daily/history.sql"] = f"{{% snapshot kept %}}{query}{{% endsnapshot %}}"
                self._add("kept", "ref('kept')")
            if number == 7:
                files["functions/cents.sql"] = self._query()
                self._describe("functions/cents.yml", "functions", {"name": "cents", "returns": {"data_type": "int"}})
                self._add("cents", "function('cents')")
        self.refs.remove("function('cents')")
        for name in ("agree", "balance"):
            files[f"tests/{name}.sql"] = self._query(3, severity=random.choice(["warn", "ERROR"]))
            self._add(name)
        if random.random() < 0.5:
            files["analyses/study.sql"] = self._query(3)
        self._add("study")
        board = {"name": "board", "type": "dashboard", "owner": {"name": "a"}, "config": {"tags": ["pii"]}}
        self._describe(f"{top}/marts/board.yml", "exposures", {**board, "depends_on": random.sample(self.refs, 2)})
        self._add("board")
        self.files = {name.replace("//", "/"): content for name, content in {**files, **self.properties}.items()}

    def _write_model(self, number, top):
        random = self.random
        name = random.choice(["m{}", "m{}", "stg_m{}", "sales.vat{}", "m{}.v1"]).format(number)
        if number == 0:
            name = "orders"  # a folder and a tag too
        folder = random.choice(FOLDERS[:3] * 2 + FOLDERS)
        properties = f"{top}/{random.choice([folder, folder, '', random.choice(FOLDERS)])}/schema.yml".replace(
            "//", "/"
        )
        config = {"meta": {"tier": random.choice(META)}, "materialized": random.choice(["view", "table", "ephemeral"])}
        entry = {"name": name, "config": {"group": "finance"} if random.random() < 0.3 else {}}
        if "." not in name and random.random() < 0.2:
            entry |= {"versions": [{"v": 1}, {"v": 2}, {"v": 10}], "latest_version": 2}
            for version in (1, 2, 10):
                self.files[f"{top}/{folder}/{name}_v{version}.sql"] = self._query(**config)
            self.names += [f"{name}.v1", f"{name}_v2"]
        else:
            self.files[f"{top}/{folder}/{name}.sql"] = self._query(**config)
            if random.random() < 0.25:
                unit = {"name": f"unit{number}", "model": name, "given": [], "expect": {"rows": []}}
                self._describe(properties, "unit_tests", {**unit, "config": {"tags": ["pii"]}})
                self._add(unit["name"])
        related = {"relationships": {"arguments": {"to": random.choice(self.refs[:3]), "field": "id"}}}
        entry["columns"] = [{"name": "id", "data_tests": random.choice([[], [], ["unique"], [related]])}]
        self._describe(properties, "models", entry)
        self._add(name, f"ref('{name}')")

    def _method_and_value(self):
        choice = self.random.choice
        name, path = choice(self.names), choice(self.paths)
        folder = choice(["staging", "staging.crm", "marts", "marts.orders", "base", "daily", "daily.history", "geo"])
        return choice(
            [
                *[("fqn", name), ("path", path), ("tag", choice(TAGS))] * 3,
                ("fqn", choice([folder, f"shop.{folder}", f"billing.{folder}", f"{folder}.{name}", "sales", "shop"])),
                ("fqn", choice(["*", "stg_*", "m?", f"{folder}.*", f"*.{name}", "*.v1", "m[1-4]*", "shop.*.m*"])),
                ("path", choice([f"{path}/", f"./{path}", f"{path}/*", f"{path}/**", f"{path}/*/", f"{path[:-2]}*"])),
                ("path", choice(["**/*.yml", "*/*/m*.sql", "**/crm", "*", "**", f"{self.models}/*", "*/staging"])),
                ("file", choice([path.rpartition("/")[2], name, "schema.yml", "m1*"])),
                ("package", choice(["shop", "billing", "this", "b*"])),
                ("source", choice(["raw", "raw.orders", "shop.raw.*", "*", "raw.crm*", "raw.crm.people"])),
                ("config.meta.tier", choice(["1", "true", "True", "a", "1.0"])),
                choice([("config.materialized", "view"), ("config.severity", "Warn"), ("config.tags", "pii")]),
                choice([("config.enabled", "true"), ("group", "fin*"), ("access", "protected"), ("tag", "da*")]),
                ("resource_type", choice(["model", "test", "unit_test", "function", "analysis", "source", "seed"])),
                choice([("exposure", "board"), ("unit_test", "unit*"), ("test_name", "unique"), ("test_name", "un*")]),
                ("test_type", choice(["unit", "data", "generic", "singular"])),
                ("version", choice(["latest", "old", "prerelease", "none"])),
            ]
        )

    def _criterion(self):
        method, value = self._method_and_value()
        bare = (method == "fqn" or (method == "path" and "/" in value)) and self.random.random() < 0.7
        form = self.random.choice(["{}"] * 8 + ["+{}", "+{}", "{}+", "{}+", "@{}", "1+{}", "{}+1", "0+{}", "2+{}+2"])
        return form.format(value if bare else f"{method}:{value}")

    def _text(self):
        sizes = [self.random.choice([1, 1, 1, 2]) for _ in range(self.random.choice([1, 1, 2]))]
        return " ".join(",".join(self._criterion() for _ in range(size)) for size in sizes)

    def _definition(self, depth, may_exclude=True):
        random = self.random
        kind = random.random()
        if kind < 0.45 - depth * 0.2:
            items = [self._definition(depth + 1, may_exclude=False) for _ in range(random.randint(1, 3))]
            if random.random() < 0.5:  # dbt allows one
                items.append({**random.choice([{}, {}, self._leaf()]), "exclude": self._exclusions(depth)})
            return {random.choice(["union", "union", "intersection"]): items}
        if kind < 0.55 and self.selectors:
            return {"method": "selector", "value": random.choice(self.selectors)["name"]}
        if kind < 0.65:
            return random.choice([self._criterion(), "tag:daily tag:pii", dict([self._method_and_value()])])
        return {**self._leaf(), **({"exclude": self._exclusions(depth)} if may_exclude and kind > 0.85 else {})}

    def _exclusions(self, depth):
        return [self._definition(depth + 2, depth < 2) for _ in range(self.random.randint(1, 2))]

    def _leaf(self):
        random = self.random
        method, value = self._method_and_value()
        if random.random() < 0.12:
            method, value = "config.meta.tier", random.choice([1, True, 1.0, "1", None, False])
        leaf = {"method": method, "value": value}
        for direction in random.choice([[], [], ["parents"], ["children"], ["parents", "children"]]):
            leaf[direction] = random.random() < 0.9
            if random.random() < 0.6:
                leaf[f"{direction}_depth"] = random.choice([0, 1, 2, "0", "1"])
        if "children" not in leaf and random.random() < 0.1:
            leaf["childrens_parents"] = True
        if random.random() < 0.4:
            leaf["indirect_selection"] = random.choice(["eager", "cautious", "buildable", "empty"])
        return leaf
