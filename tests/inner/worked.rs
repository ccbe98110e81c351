//! The worked examples of `specs/`, held against the code. Inputs are read from the page too.

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

use age_core::primitives::hkdf;
use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use blst::blst_fp12;
use blstrs::{G1Affine, G2Affine, G2Projective, Scalar};
use group::Group;

use crate::{
    anchor::{
        ChainSettings, Coverage, Header, HeaderFile, HeaderSource, Network, Proof, Run, judge,
        wire::{Attestation, Item, SHA256},
    },
    model::{Grade, Hash, Time, number::round},
    score::crps,
    seal::timelock::{Chain, Opener, inspect, round_point},
};

/// What both examples seal or stamp.
const CONTENT: &[u8] = b"41.5\n";

/// The text under one heading of a page.
struct Section(&'static str);

impl Section {
    fn of(page: &'static str, heading: &str) -> Self {
        let (_, rest) = page.split_once(&format!("# {heading}\n")).expect(heading);
        Self(rest.split("\n#").next().unwrap())
    }

    /// The code block at this position, from 0.
    fn block(&self, position: usize) -> &'static str {
        self.0.split("```\n").nth(2 * position + 1).unwrap()
    }

    /// The words after `name =`, and those of the lines that continue it.
    fn words(&self, name: &str) -> Vec<&'static str> {
        let value = |line: &'static str| {
            let (label, value) = line.split_once(" = ")?;
            (label.trim() == name).then_some(value)
        };
        let mut lines = self.0.lines();
        let first = lines.find_map(value).expect(name);
        let more = lines.take_while(|line| !line.contains(['=', '`']));
        [first].into_iter().chain(more).flat_map(str::split_whitespace).collect()
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        hex::decode(self.words(name).concat()).unwrap()
    }

    #[track_caller]
    fn prints(&self, name: &str, value: impl ToString) {
        assert_eq!(self.words(name).concat(), value.to_string(), "{name}");
    }

    #[track_caller]
    fn prints_hex(&self, name: &str, value: impl AsRef<[u8]>) {
        self.prints(name, hex::encode(value));
    }

    /// The cells of each row of its table, below the titles.
    fn rows(&self) -> Vec<Vec<&'static str>> {
        let cells = |row: &'static str| {
            row.trim_matches('|').split('|').map(|cell| cell.trim().trim_matches('`')).collect()
        };
        self.0.lines().filter(|line| line.starts_with('|')).skip(2).map(cells).collect()
    }
}

fn xor(left: &[u8], right: &[u8]) -> Vec<u8> {
    left.iter().zip(right).map(|(a, b)| a ^ b).collect()
}

/// `bytes(e(S, U))`. blst writes ci.cj.ck at place 4j + 2i + k.
fn pairing_bytes(signature: &[u8], u: &[u8]) -> Vec<u8> {
    let signature = G1Affine::from_compressed(signature.try_into().unwrap()).unwrap();
    let u = G2Affine::from_compressed(u.try_into().unwrap()).unwrap();
    let bytes = blst_fp12::miller_loop(u.as_ref(), signature.as_ref()).final_exp().to_bendian();
    let places = [11, 10, 7, 6, 3, 2, 9, 8, 5, 4, 1, 0];
    places.map(|place| &bytes[48 * place..48 * (place + 1)]).concat()
}

/// The opener keeps its steps to itself. So they are taken again here, and must end at its hint.
#[test]
fn the_worked_timelock_holds() {
    let spec = Section::of(include_str!("../../specs/timelock.md"), "7. A worked example");
    let header = spec.block(0);
    let nonce = spec.bytes("nonce");
    let file = [header.as_bytes(), &nonce, &spec.bytes("chunk")].concat();
    let chain = Chain::quicknet();
    let (round, chain_hash) = inspect(&file).unwrap();
    assert_eq!(chain_hash, chain.hash());
    spec.prints("chain hash", chain_hash);
    spec.prints("round", round);
    spec.prints("due", chain.time_of(round).unix());
    assert!(spec.0.contains(&chain.time_of(round).to_string()));

    let body: String = header.lines().skip(2).take(3).collect();
    let body = STANDARD_NO_PAD.decode(body).unwrap();
    let (u, masked) = body.split_at(96);
    let (v, w) = masked.split_at(16);
    spec.prints_hex("U", u);
    spec.prints_hex("V", v);
    spec.prints_hex("W", w);
    spec.prints("identity", Hash::of(&round.to_be_bytes()));
    spec.prints_hex("Q(1000)", round_point(round).to_compressed());

    let beacon = chain.verify(round, &spec.bytes("S")).unwrap();
    let shared = pairing_bytes(&beacon.signature(), u);
    spec.prints_hex("c1.c2.c1", &shared[..48]);
    spec.prints("H(bytes(g))", Hash::of(&shared));

    let sigma_mask = Hash::of_parts(&[b"IBE-H2", &shared]);
    let sigma = xor(v, &sigma_mask.0);
    let key_mask = Hash::of_parts(&[b"IBE-H4", &sigma]);
    let file_key = xor(w, &key_mask.0);
    spec.prints_hex("H2(g)", &sigma_mask.0[..16]);
    spec.prints_hex("sigma", &sigma);
    spec.prints_hex("H4(sigma)", &key_mask.0[..16]);
    spec.prints_hex("M", &file_key);

    let seed = Hash::of_parts(&[b"IBE-H3", &sigma, &file_key]);
    let shifted_draw = |attempt: u16| {
        let mut draw = Hash::of_parts(&[&attempt.to_le_bytes(), &seed.0]).0;
        spec.prints_hex(&format!("draw {attempt}"), draw);
        draw[0] >>= 1;
        draw
    };
    let refused = shifted_draw(1);
    let exponent = shifted_draw(2);
    let mut order = (-Scalar::from(1)).to_bytes_be();
    order[31] += 1;
    spec.prints("seed", seed);
    spec.prints_hex("group order", order);
    spec.prints_hex("x", exponent);
    assert!(refused > order && spec.0.contains(&format!("`{}`", hex::encode(&refused[..2]))));
    let exponent = Scalar::from_bytes_be(&exponent).unwrap();
    assert_eq!((G2Projective::generator() * exponent).to_compressed(), u);

    spec.prints_hex("MAC key", hkdf(&[], b"header", &file_key));
    spec.prints_hex("payload key", hkdf(&nonce, b"payload", &file_key));

    let opener = Opener::new(&chain, &beacon);
    let opened = opener.open(&file, None).unwrap();
    assert_eq!(opened.plaintext, CONTENT);
    assert_eq!(opened.hint.0[..], [sigma, file_key].concat());
    spec.prints_hex("plaintext", &opened.plaintext);
    spec.prints("hint", opened.hint);
    assert_eq!(opener.open(&file, Some(&opened.hint)), Ok(opened));
}

fn worked_stamp() -> (Section, Proof, Run) {
    let spec = Section::of(include_str!("../../specs/time.md"), "8. A worked example");
    let fields = spec.block(0).lines().map(|line| line.split('#').next().unwrap());
    let bytes = hex::decode(fields.flat_map(str::split_whitespace).collect::<String>()).unwrap();
    let proof = Proof::parse(&bytes).unwrap();
    assert_eq!(proof.to_bytes(), bytes);
    assert!(spec.0.contains(&format!("the proof's {} bytes", bytes.len())));
    let run = own_headers(spec.block(1)).run(proof.heights()[0]).unwrap();
    (spec, proof, run)
}

fn own_headers(rows: &str) -> HeaderFile {
    HeaderFile::parse(rows.as_bytes(), None, Network::Regtest).unwrap()
}

#[test]
fn the_worked_stamp_leads_to_its_header() {
    let (spec, proof, run) = worked_stamp();
    assert_eq!(proof.covers(CONTENT), Coverage::Exact);
    spec.prints_hex("digest", proof.digest());

    // The code gives the message at an attestation, so one is hung after each operation in turn.
    let paths = proof.paths();
    let (_, operations) = paths[1].split_last().unwrap();
    assert_eq!(operations.len(), 8);
    for (before, operation) in operations.iter().enumerate() {
        let path = [&operations[..=before], &[Item::Attest(Attestation::bitcoin(0))]].concat();
        let cut = Proof::from_paths(proof.algorithm(), proof.digest(), vec![path]).unwrap();
        let name = match operation {
            Item::Append(_) => "append",
            Item::Prepend(_) => "prepend",
            other if *other == SHA256 => "sha256",
            other => panic!("{other}"),
        };
        spec.prints_hex(&format!("{} {name}", before + 1), &cut.leaves()[0].message);
    }

    let [pending, block] = proof.leaves() else { panic!("not two attestations") };
    assert_eq!(pending.attestation, Attestation::pending(spec.words("calendar")[0]));
    spec.prints_hex("2 sha256", &pending.message);
    assert!(proof.pending().is_empty() && !block.weak);
    spec.prints("height", block.attestation.height().unwrap());

    let header = &run.headers[0];
    let fields = ["version", "parent", "Merkle root", "time", "bits", "nonce"];
    let fields = fields.map(|name| spec.bytes(name));
    assert_eq!(fields.each_ref().map(Vec::len), [4, 32, 32, 4, 4, 4]);
    assert_eq!(fields.concat(), header.0);
    spec.prints_hex("Merkle root", &block.message);
    spec.prints("block hash", header.block_hash());
}

#[test]
fn the_worked_stamp_gives_its_bounds() {
    let (spec, proof, run) = worked_stamp();
    let mut times: Vec<Time> = run.headers.iter().map(Header::time).collect();
    let printed: Vec<String> = times.iter().map(|time| time.unix().to_string()).collect();
    assert_eq!(spec.words("times"), printed);
    times.sort();
    spec.prints("median", times[5].unix());
    assert_eq!(times[5], run.headers[6].time());

    let now = times[10];
    let settings = ChainSettings { network: Network::Regtest, ..ChainSettings::default() };
    let bound_by = |rows: &str| {
        let judgement = judge(&proof, &[], Some(&own_headers(rows)), &settings, now);
        assert_eq!(judgement.grade, Grade::Proven);
        assert_eq!(judgement.code, "stamp-confirmed");
        judgement.anchor.unwrap().bound
    };
    let (ten_rows, _) = spec.block(1).trim_end().rsplit_once('\n').unwrap();
    spec.prints("bound", bound_by(spec.block(1)));
    spec.prints("lone bound", bound_by(ten_rows));

    let supplied = judge(&proof, &[run], None, &settings, now);
    assert_eq!(supplied.grade, Grade::Unproven);
    assert_eq!(supplied.code, "header-low-work");
    assert_eq!(supplied.anchor, None);
}

const SCORING: &str = include_str!("../../specs/scoring.md");

fn from_bits(bits: &str) -> f64 {
    f64::from_bits(u64::from_str_radix(bits, 16).unwrap())
}

/// A value's two cells: its shortest decimal, with or without an exponent, and its bits.
#[track_caller]
fn assert_cells(cells: &[&str], value: f64) {
    assert!([format!("{value}"), format!("{value:e}")].contains(&cells[0].into()), "{cells:?}");
    assert_eq!(cells[1], format!("{:016x}", value.to_bits()));
}

#[test]
fn the_vectors_of_exp_erf_log_and_log1p_hold() {
    let rows = Section::of(SCORING, "Vectors").rows();
    assert_eq!(rows.len(), 33);
    for row in rows {
        let function = match row[0] {
            "exp" => libm::exp,
            "erf" => libm::erf,
            "log" => libm::log,
            "log1p" => libm::log1p,
            other => panic!("{other}"),
        };
        let x = from_bits(row[3]);
        assert_cells(&row[2..4], x);
        assert_cells(&row[4..6], function(x));
        // This machine need not have glibc, so only the size of its difference is checked.
        let glibc = row[6];
        assert!(glibc == "same" || from_bits(glibc).to_bits().abs_diff(function(x).to_bits()) == 1);
    }
}

/// Each step of the normal CRPS, in the order of the page's table.
fn crps_steps(mean: f64, sd: f64, y: f64, exp: impl Fn(f64) -> f64) -> [f64; 12] {
    let k = FRAC_2_SQRT_PI / 2.0;
    let e = y - mean;
    let z = e / sd;
    let a = (-z * z) / 2.0;
    let g = exp(a);
    let phi = (g * k) / SQRT_2;
    let u = z / SQRT_2;
    let r = libm::erf(u);
    let first = e * r;
    let second = sd * (2.0 * phi - k);
    [k, SQRT_2, e, z, a, g, phi, u, r, first, second, first + second]
}

#[test]
fn the_worked_crps_holds() {
    let spec = Section::of(SCORING, "A worked CRPS");
    let mean = 38.29;
    let sd = 3.7;
    let y = 41.2;
    assert!(spec.0.contains(&format!("mean {mean} and sd {sd}, and the answer y is {y}.")));
    let ours = crps_steps(mean, sd, y, libm::exp);
    let glibc = crps_steps(mean, sd, y, |a| libm::exp(a).next_down());
    let rows = spec.rows();
    assert_eq!(rows.len(), ours.len());
    for ((row, ours), glibc) in rows.iter().zip(ours).zip(glibc) {
        assert_cells(&row[2..4], ours);
        assert_eq!(if row[4] == "same" { ours } else { from_bits(row[4]) }, glibc, "{row:?}");
    }

    let loss = crps::normal(mean, sd, y);
    let other = glibc[11];
    assert_eq!(loss, ours[11]);
    assert!(spec.0.contains(&format!("the published loss is **{}**", round(loss, 12))));
    assert!(spec.0.contains(&format!("loss {other} and rounds it to **{}**", round(other, 12))));
}
