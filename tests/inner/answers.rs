//! Answers as entrants type them.

use crate::{entrant::answers, input::forecast, model::Shape};

fn read(text: &str, shape: &Shape) -> Result<String, String> {
    let answers = answers::read(text.as_bytes()).map_err(|error| error.to_string())?;
    let forecast = forecast::read(&answers["q"], shape).map_err(|misfit| misfit.0)?;
    shape.check(&forecast).map_err(|misfit| misfit.0)?;
    Ok(serde_json::to_string(&forecast).unwrap())
}

#[test]
fn json_and_spreadsheets_give_the_same_forecast() {
    let (profile, ranking) = (
        Shape::Profile(vec!["a".into(), "b".into()]),
        Shape::Ranking { length: 2, items: Vec::new() },
    );
    let cases = [
        (
            Shape::Number,
            r#"{"q": {"mean": -1.50, "sd": 2}}"#,
            "\u{feff}My week\r\n\r\nSD;Question;Mean\r\n2;q;-1,5\r\n",
        ),
        (
            Shape::Number,
            r#"[{"question": "q", "quantiles": {"0.9": 3, "0.1": 1}}]"#,
            "question,level,value\nq,10%,1\nq,90%,3\n",
        ),
        (
            profile,
            r#"{"q": {"a": {"mean": 1, "sd": 2}, "b": {"quantiles": {"0.5": 4}}}}"#,
            "question,cell,mean,sd,level,value\nq,a,1,2,,\nq,b,,,0.5,4\n",
        ),
        (ranking, r#"{"q": ["Oak", "Elm"]}"#, "question,rank,item\nq,2,Elm\nq,1,Oak\n"),
        (Shape::Binary, r#"{"q": 0.35}"#, "question\tprobability\nq\t35%\n"),
        (Shape::Date, r#"{"q": "2026-03-21"}"#, "question,date\nq,21.03.2026\n"),
    ];
    for (shape, json, csv) in cases {
        assert_eq!(read(json, &shape).unwrap(), read(csv, &shape).unwrap(), "{csv}");
    }
    assert_eq!(
        read("question,mean,sd\nq,-1.5,2", &Shape::Number).unwrap(),
        r#"{"number":{"normal":{"mean":"-1.5","sd":"2"}}}"#
    );
}

#[test]
fn a_bad_answer_is_refused_with_its_cause() {
    let cases = [
        (Shape::Number, r#"{"q": {"mean": 1, "sd": 0}}"#, "sd must be above 0"),
        (Shape::Number, r#"{"q": {"mean": 1, "std": 2}}"#, "\"std\" is none of"),
        (Shape::Number, r#"{"q": {"quantiles": {"0.1": 3, "0.9": 1}}}"#, "cross"),
        (Shape::Number, r#"{"q": {"quantiles": {"0": 1, "1": 3}}}"#, "strictly between"),
        (Shape::Number, "question,mean,sd\nq,1,2\nq,3,4\n", "line 3"),
        (Shape::Number, "question,mean,sd\nq,NaN,2\n", "line 2"),
        (Shape::Binary, r#"{"q": 35}"#, "write 35% as 0.35"),
        (
            Shape::Profile(vec!["a".into(), "b".into()]),
            r#"{"q": {"a": {"mean": 1, "sd": 2}}}"#,
            "\"b\" is missing",
        ),
        (Shape::Ranking { length: 2, items: Vec::new() }, r#"{"q": ["Oak", "Oak"]}"#, "twice"),
    ];
    for (shape, text, cause) in cases {
        assert!(
            read(text, &shape).unwrap_err().contains(cause),
            "{text}: {:?}",
            read(text, &shape)
        );
    }
}
