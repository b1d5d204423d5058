//! Which of the common options act on which command. Its help shows only those.

use clap::{Arg, Command};

/// The commands of one format each.
const FORMATS: [&str; 6] = ["darshan", "cube", "tau", "ga", "h3lpr", "otf2"];
/// Those that rewrite a dataset's files.
const UPKEEP: [&str; 3] = ["compact", "repair", "remove"];
/// Those that read no source.
const WITHOUT_INPUTS: [&str; 5] = ["verify", "tables", "rules", "completions", "man"];
/// Those in whose results the parameters of a path appear.
const WITH_PARAMS: [&str; 7] = ["convert", "info", "cat", "summary", "scaling", "export", "report"];

fn acts_on(option: &str, command: &str) -> bool {
    let reads_sources = !UPKEEP.contains(&command) && !WITHOUT_INPUTS.contains(&command);
    let reads_any_format = reads_sources && !FORMATS.contains(&command);
    match option {
        "quiet" => command == "verify" || !WITHOUT_INPUTS.contains(&command),
        "threads" | "memory" => !WITHOUT_INPUTS.contains(&command),
        "format" => reads_any_format,
        "metrics" | "remap" => reads_any_format || command == "cube",
        "param" => WITH_PARAMS.contains(&command),
        _ => reads_sources,
    }
}

/// Hides each common option where it does nothing. A wrapper can still give the same ones to every command.
pub(crate) fn narrowed(root: Command) -> Command {
    let common: Vec<Arg> = root.get_arguments().cloned().collect();
    root.mut_subcommands(|command| {
        let idle = common.iter().filter(|option| !acts_on(option.get_id().as_str(), command.get_name()));
        let hidden: Vec<_> = idle.map(|option| option.clone().hide(true)).collect();
        command.args(hidden)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn help_has_only_the_options_that_act_and_the_rest_are_still_taken() {
        let help =
            |line: &str| crate::definition().try_get_matches_from(line.split(' ')).unwrap_err().to_string();
        let shown = |command: &str| {
            let help = help(&format!("tracemill {command} --help"));
            ["--threads", "--format", "--remap", "--param <"].map(|option| help.contains(option))
        };
        assert_eq!(shown("convert"), [true; 4]);
        assert_eq!(shown("cube stat"), [true, false, true, false]);
        assert_eq!(shown("darshan jobs"), [true, false, false, false]);
        assert_eq!(shown("verify"), [false; 4]);
        for line in [
            "tracemill --remap verify lake --threads 2",
            "tracemill --remap darshan jobs logs --format darshan",
        ] {
            assert!(crate::definition().try_get_matches_from(line.split(' ')).unwrap().get_flag("remap"));
        }
    }
}
