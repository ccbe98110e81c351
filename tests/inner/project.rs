//! What the docs say of the code, held against the code.

use std::fs;

use crate::{
    Code,
    log::SecretKey,
    model::{Distribution, Forecast, Hash},
    record::*,
    store::Folder,
};

#[test]
fn modules_use_only_those_below_them() {
    let page = fs::read_to_string("ARCHITECTURE.md").unwrap();
    let is_module =
        |name: &&str| ["", ".rs"].iter().any(|end| fs::exists(format!("src/{name}{end}")).unwrap());
    let rows = page.split("```").nth(1).unwrap().lines();
    let layers: Vec<Vec<&str>> = rows
        .map(|row| {
            row.split("  ")
                .map(str::trim)
                .filter(|name| !name.is_empty())
                .take_while(is_module)
                .collect()
        })
        .collect();
    let depth = |name: &str| layers.iter().position(|layer| layer.contains(&name));
    for path in Folder::open("src".as_ref())
        .unwrap()
        .walk("", 4)
        .unwrap()
        .iter()
        .filter(|path| path.ends_with(".rs"))
    {
        let own = path.split(['/', '.']).next().unwrap();
        if ["lib", "main", "internals"].contains(&own) {
            continue;
        }
        let source = fs::read_to_string(format!("src/{path}")).unwrap();
        let code = source.split("#[cfg(test)]\nmod tests").next().unwrap();
        // rustfmt puts each item of a long `use crate::{...}` on a line of its own.
        let grouped = code.split("use crate::{").skip(1).flat_map(|rest| {
            rest.split("};").next().unwrap().lines().filter(|line| !line.starts_with("     "))
        });
        for used in
            code.split("crate::").skip(1).chain(grouped).filter_map(|rest| {
                rest.trim_start_matches([' ', '{']).split([':', ',', ';']).next()
            })
        {
            assert!(
                depth(own).is_some()
                    && (used == own || depth(used).is_none() || depth(used) > depth(own)),
                "src/{path} uses {used}"
            );
        }
    }
}

#[test]
fn the_trusted_core_has_no_network_flags_or_templates() {
    let page = fs::read_to_string("ARCHITECTURE.md").unwrap();
    let layers = page.split("```").nth(1).unwrap();
    let (outside, _) = layers.split_once("-- the trusted core --").unwrap();
    let is_outside = |module: &str| {
        let named = |row: &str| row.split("  ").take(2).any(|name| name == module);
        ["lib", "main", "internals"].contains(&module) || outside.lines().any(named)
    };
    let sources = Folder::open("src".as_ref()).unwrap().walk("", 4).unwrap();
    let core: Vec<&String> =
        sources.iter().filter(|path| !is_outside(path.split(['/', '.']).next().unwrap())).collect();
    assert!(core.iter().any(|path| path.starts_with("grade/")));
    for path in core {
        let source = fs::read_to_string(format!("src/{path}")).unwrap();
        let mut banned =
            vec!["reqwest", "axum", "tokio", "object_store", "net::", "clap", "askama"];
        if path.starts_with("grade/") {
            banned.extend(["disk::", "fs::", "clock::", "env::"]);
        }
        for word in banned {
            assert!(!source.contains(word), "src/{path} uses {word}");
        }
    }
}

#[test]
fn the_specs_name_every_code_and_record() {
    let (findings, records) = (
        fs::read_to_string("specs/findings.md").unwrap(),
        fs::read_to_string("specs/records.md").unwrap(),
    );
    for code in Code::ALL {
        let claim = code.claim().map_or("note".into(), |claim| claim.to_string());
        assert!(
            findings.contains(&format!("| `{}` | {claim} | {} |", code.name(), code.title())),
            "{}",
            code.name()
        );
    }
    assert_eq!(
        findings.split("## Codes").nth(1).unwrap().matches("\n| `").count(),
        Code::ALL.len()
    );
    for kind in Record::KINDS {
        assert!(records.contains(&format!("`{kind}`")), "{kind}");
    }
}

#[test]
fn every_settings_example_can_be_read() {
    use crate::{
        Policy,
        fetch::SourceFile,
        input::toml::parse,
        maintainer::{answer_key::KeyFile, ask::QuestionsFile, setup::SeasonFile},
        writer::Config,
    };
    let mut examples = 0;
    for page in
        ["docs", "docs/reference", "specs"].into_iter().flat_map(|it| fs::read_dir(it).unwrap())
    {
        let path = page.unwrap().path();
        if path.is_dir() {
            continue;
        }
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
        for example in text.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap())
        {
            let bytes = example.as_bytes();
            let errors = [
                parse::<Config>(bytes).err(),
                parse::<Policy>(bytes).err(),
                parse::<SourceFile>(bytes).err(),
                parse::<QuestionsFile>(bytes).err(),
                parse::<KeyFile>(bytes).err(),
                parse::<SeasonFile>(bytes).err(),
            ];
            assert!(errors.contains(&None), "{}: {errors:#?}", path.display());
            examples += 1;
        }
    }
    assert!(examples >= 7);
}

#[test]
fn every_link_between_the_pages_leads_somewhere() {
    let folders = [".", "docs", "docs/reference", "specs"];
    let pages = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let pages = pages.map(|page| page.unwrap().path());
    for page in pages.filter(|path| path.extension().is_some_and(|end| end == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://") && !link.contains(' ')) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let anchor = |line: &str| {
                let words = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
                words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
            };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{page:?}: {link}");
        }
    }
}

#[test]
fn the_sealing_vector_holds() {
    let (ledger, question_hash, entrant, key) =
        (Hash([1; 32]), Hash([2; 32]), "ada".parse().unwrap(), SecretKey::from_seed(Hash([4; 32])));
    let secret = Secret {
        forecast: Forecast::Number(Distribution::normal(41.5, 1.25)),
        notes: None,
        salt: Hash([3; 32]),
    };
    let (commitment, forecast) =
        (secret.commitment(&ledger, &question_hash, &entrant), canonical::encode(&secret.forecast));
    let (question, payload, signature) =
        ("q".parse().unwrap(), Payload::Plaintext(secret), Default::default());
    let submission = Submission {
        question,
        question_hash,
        entrant,
        sequence: 1,
        commitment,
        payload,
        key: key.public(),
        signature,
    };
    let spec = fs::read_to_string("specs/sealing.md").unwrap();
    for value in [
        String::from_utf8(forecast).unwrap(),
        commitment.to_string(),
        key.public().to_string(),
        key.sign(&submission.message(&ledger)).to_string(),
    ] {
        assert!(spec.contains(&format!("`{value}`")), "{value}");
    }
}
