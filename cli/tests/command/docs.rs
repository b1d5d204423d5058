//! The manual, against the program.

use crate::*;

/// Set `UPDATE_DOCS=1` to rewrite the page.
#[test]
fn the_table_reference_is_what_the_schemas_say() {
    let mut page =
        "# Tables\n\nThis page is produced from the schemas. `tracemill tables [TABLE]` prints the same.\n"
            .to_owned();
    let profile = &*tracemill::profile::PROFILE;
    let description =
        format!("{} `tracemill profile` computes it, and no dataset stores it.", profile.description());
    let profile = serde_json::json!({"table": profile.name(), "description": description}).to_string();
    for line in run(&["tables", "--as", "jsonl"], 0).0.lines().chain([&*profile]) {
        let table: serde_json::Value = serde_json::from_str(line).unwrap();
        let name = table["table"].as_str().unwrap();
        page += &format!(
            "\n## `{name}`\n\n{}\n\n| Column | Type | Description |\n|---|---|---|\n",
            table["description"].as_str().unwrap()
        );
        for line in run(&["tables", name, "--as", "jsonl"], 0).0.lines() {
            let column: serde_json::Value = serde_json::from_str(line).unwrap();
            let [name, kind, description] =
                ["column", "type", "description"].map(|key| column[key].as_str().unwrap());
            page += &format!(
                "| `{name}` | {kind}{} | {description} |\n",
                if column["nullable"] == true { " or null" } else { "" }
            );
        }
    }
    let path = root().join("docs/tables.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "docs/tables.md is out of date: run the tests with UPDATE_DOCS=1"
    );
}

#[test]
fn every_command_has_a_manual_page_with_an_example() {
    let scratch = Scratch::new();
    run(&["man", "-o", &scratch.at("man1")], 0);
    let names: Vec<_> = fs::read_dir(scratch.at("man1"))
        .unwrap()
        .map(|page| page.unwrap().file_name().into_string().unwrap())
        .collect();
    assert!(names.iter().any(|name| name == "tracemill-darshan-jobs.1"));
    for name in &names {
        let is_group = names.iter().any(|other| other.starts_with(&name.replace(".1", "-")));
        assert!(
            is_group || fs::read_to_string(scratch.at(&format!("man1/{name}"))).unwrap().contains("Example"),
            "{name}"
        );
    }
    assert!(run(&["completions", "bash"], 0).0.contains("--partition-by"));
}
