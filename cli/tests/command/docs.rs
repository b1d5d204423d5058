//! The manual, against the program.

use crate::*;

/// Set `UPDATE_DOCS=1` to rewrite the page.
#[test]
fn the_table_reference_is_what_the_schemas_say() {
    let mut page =
        "# Tables\n\nThis page is produced from the schemas. `tracemill tables [TABLE]` prints the same.\n"
            .to_owned();
    for line in run(&["tables", "--as", "jsonl"], 0).0.lines() {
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
