"""No secret is written to the reports folder, and the script and the terminal see each as it is."""

SECRETS = {name: f"{name}-9f8e7d6c5b4a" for name in ("variable", "flag", "constant", "module", "url", "diff")}


def leaks(project, secrets):
    files = [path for path in project.reports.rglob("*") if path.is_file()]
    return [
        (path.name, secret) for path in files for secret in secrets if secret.encode() in path.read_bytes()
    ]


def test_secrets_known_at_launch(project):
    project.write("settings.env", "A=1\n")
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        project.call(*git, *arguments, check=True)
    project.write("settings.env", f"A=1\nSERVICE_TOKEN={SECRETS['diff']}\n")
    project.write("helper.py", f"PASSWORD = '{SECRETS['module']}'\n")
    result = project.run(
        f"""
        import argparse, os, time, runner, helper
        API_KEY = "{SECRETS["constant"]}"
        parser = argparse.ArgumentParser()
        for flag in ("--password", "--max_tokens", "--tokenizer", "--database"):
            parser.add_argument(flag)
        args = parser.parse_args()
        token = os.environ["HF_TOKEN"]
        print(args, API_KEY, helper.PASSWORD)
        os.write(1, token[:5].encode()), time.sleep(0.2), os.write(1, token[5:].encode())
        print(f"\\n{{token[:3]}}\\x1b[1m{{token[3:]}}")
        runner.log({{token: 1}}), runner.text(token), runner.show({{"a": token}})
        os.system("cp -r reports midway")
        raise ValueError(token)
        """,
        *("--password", SECRETS["flag"], "--max_tokens=512", "--tokenizer=bert"),
        f"--database=postgres://me:{SECRETS['url']}@localhost/db",
        env={"HF_TOKEN": SECRETS["variable"]},
    )
    assert [name for name, secret in SECRETS.items() if secret not in result.stdout] == ["diff"]
    assert leaks(project, SECRETS.values()) == []
    run = result.run
    assert (run.params["max_tokens"], run.params["tokenizer"], run.params["password"]) == (
        "512",
        "bert",
        "[masked]",
    )
    assert "+SERVICE_TOKEN=[masked]" in (run.folder.path / run.environment.git.diff).read_text()
    assert [source.file for source in run.environment.sources] == ["script.py", "helper.py"]
    project.reports = project.path / "midway"
    assert leaks(project, [SECRETS[name] for name in ("variable", "flag", "constant", "url")]) == []


def test_a_secret_learned_later_is_scrubbed_at_the_end(project):
    run = project.run("""
        import glob, time, runner
        late = "".join(reversed("etal-4a5b6c7d8e9f"))
        # %% Early
        print("early", late, "on")
        runner.text(late)
        while not any(late in open(page).read() for page in glob.glob("reports/*/report.html")):
            time.sleep(0.1)
        # %% Late
        runner.params(api_key=late)
        print("the end")
    """).run
    assert leaks(project, ["f9e8d7c6b5a4-late"]) == []
    assert [block.output for block in run.blocks[1:]] == ["early [masked]********* on\n", "the end\n"]


def test_a_secret_that_the_script_puts_in_its_environment(project):
    project.run("import os\nos.environ['WANDB_API_KEY'] = key = 'ab' * 10\nprint(key)")
    assert leaks(project, ["ab" * 10]) == []
