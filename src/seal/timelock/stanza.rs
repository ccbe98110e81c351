//! The body of a `tlock` stanza: Boneh-Franklin encryption of a file key to a round, with drand's
//! hashes. A secret here is 32 bytes: sigma, and then the file key.

use std::sync::LazyLock;

use blst::blst_fp12;
use blstrs::{G1Affine, G2Affine, G2Projective, Scalar};
use group::Group;

use super::{
    chain::{Beacon, Chain, round_point},
    comb::Comb,
};
use crate::model::Hash;

/// U, V and W: 96, 16 and 16 bytes.
pub(super) type Body = [u8; 128];

/// Powers of a round's pairing. Two tables cost about two decryptions to build, which 25
/// ciphertexts repay, while more tables could save a round of thousands only a third at most.
pub(super) type RoundTable = Comb<blst_fp12, 2>;

static GENERATOR: LazyLock<Comb<G2Projective, 8>> =
    LazyLock::new(|| Comb::new(G2Projective::generator()));

/// Uses blst's constant-time multiplication and no table, since the exponent is still secret.
pub(super) fn encrypt(chain: &Chain, round: u64, secret: &Hash) -> Option<Body> {
    let exponent = exponent(secret)?;
    let shared = pairing(&(round_point(round) * exponent).into(), &chain.key);
    Some(assemble(G2Projective::generator() * exponent, &shared, secret))
}

pub(super) fn decrypt(beacon: &Beacon, body: &Body) -> Option<Hash> {
    let (u, masked) = body.split_first_chunk::<96>()?;
    let u = G2Affine::from_compressed(u).into_option().filter(|u| *u != G2Affine::default())?;
    let sigma = xor(&masked[..16], &sigma_mask(&pairing(&beacon.point, &u)));
    let file_key = xor(&masked[16..], &key_mask(&sigma));
    let secret = Hash([sigma, file_key].concat().try_into().ok()?);
    // Comparing bytes, as `seals_to` does, leaves the two no room to differ on an encoding.
    let expected = (G2Projective::generator() * exponent(&secret)?).to_compressed();
    (expected == body[..96]).then_some(secret)
}

pub(super) fn round_table(beacon: &Beacon) -> RoundTable {
    Comb::new(beacon.miller.final_exp())
}

/// Whether `secret` seals to exactly `body`. If so, `decrypt` would return it: with U = x g2, the
/// pairing e(S, U) that it computes is the power e(S, g2)^x that is computed here.
pub(super) fn seals_to(table: &RoundTable, secret: &Hash, body: &Body) -> bool {
    exponent(secret)
        .is_some_and(|x| assemble(GENERATOR.power(&x), &table.power(&x), secret) == *body)
}

fn assemble(u: G2Projective, shared: &blst_fp12, secret: &Hash) -> Body {
    let (sigma, file_key) = secret.0.split_at(16);
    let mut body = [0; 128];
    body[..96].copy_from_slice(&u.to_compressed());
    body[96..112].copy_from_slice(&xor(sigma, &sigma_mask(shared)));
    body[112..].copy_from_slice(&xor(file_key, &key_mask(sigma)));
    body
}

fn pairing(p: &G1Affine, q: &G2Affine) -> blst_fp12 {
    blst_fp12::miller_loop(q.as_ref(), p.as_ref()).final_exp()
}

/// H2. drand writes the highest coefficient first at each level of the tower, and blst does not.
fn sigma_mask(shared: &blst_fp12) -> Hash {
    const ORDER: [usize; 12] = [11, 10, 7, 6, 3, 2, 9, 8, 5, 4, 1, 0];
    let bytes = shared.to_bendian();
    let ordered = ORDER.map(|place| &bytes[48 * place..48 * (place + 1)]).concat();
    Hash::of_parts(&[b"IBE-H2", &ordered])
}

/// H3, which draws again where reducing would bias. Zero is refused so that U is never the identity.
fn exponent(secret: &Hash) -> Option<Scalar> {
    let seed = Hash::of_parts(&[b"IBE-H3", &secret.0]);
    let drawn = (1..u16::MAX).find_map(|attempt| {
        let mut bytes = Hash::of_parts(&[&attempt.to_le_bytes(), &seed.0]).0;
        bytes[0] >>= 1;
        Scalar::from_bytes_be(&bytes).into_option()
    });
    drawn.filter(|exponent| *exponent != Scalar::from(0))
}

/// H4.
fn key_mask(sigma: &[u8]) -> Hash {
    Hash::of_parts(&[b"IBE-H4", sigma])
}

fn xor(half: &[u8], mask: &Hash) -> [u8; 16] {
    std::array::from_fn(|at| half[at] ^ mask.0[at])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rehearsal::beacon::Drand;

    /// Opening falls back to decryption, so only this would notice tables that never match.
    #[test]
    fn the_tables_confirm_exactly_what_decrypts() {
        let drand = Drand::new(Hash::default());
        let beacon = drand.chain().verify(7, &drand.signature(7)).unwrap();
        let table = round_table(&beacon);
        for number in 0..32 {
            let secret = Hash::of(&[number]);
            let mut body = encrypt(&drand.chain(), 7, &secret).unwrap();
            assert!(seals_to(&table, &secret, &body) && decrypt(&beacon, &body) == Some(secret));
            body[4 * usize::from(number)] ^= 1;
            assert!(!seals_to(&table, &secret, &body) && decrypt(&beacon, &body).is_none());
        }
    }
}
