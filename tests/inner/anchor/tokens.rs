//! The limits of an RFC 3161 token, and what its signature is checked over.

use der::{Any, Decode, Encode, Tag, Tagged, asn1::Uint};

use crate::{
    anchor::token::{
        Token, TokenError,
        asn1::{Query, Reply},
    },
    model::{Hash, Time},
    rehearsal::authority::Authority,
};

/// The places of members in `SignedData`, and then in its one `SignerInfo`.
const CERTIFICATES: &[usize] = &[3];
const ATTRIBUTES: &[usize] = &[4, 0, 3];

#[test]
fn a_certificate_may_come_twice_and_too_many_are_refused_at_once() {
    let carrying = |count| edited(CERTIFICATES, &|all| *all = vec![all[0].clone(); count]);
    assert!(Token::parse(&carrying(6)).unwrap().signer(&[]).is_ok());
    for (count, why) in [(7, "over 6 certificates"), (33, "over 32 members")] {
        let refusal = Token::parse(&carrying(count)).err().unwrap().to_string();
        assert!(refusal.contains(why), "{refusal}");
    }
}

#[test]
fn the_attributes_are_checked_in_the_order_that_they_come_in() {
    let signer = |bytes: Vec<u8>| Token::parse(&bytes).unwrap().signer(&[]).map(drop);
    assert_eq!(signer(edited(ATTRIBUTES, &|_| {})), Ok(()));
    assert_eq!(signer(edited(ATTRIBUTES, &|all| all.reverse())), Err(TokenError::Signature));
}

/// An honest reply, with the list at `path` changed.
fn edited(path: &[usize], change: &dyn Fn(&mut Vec<Any>)) -> Vec<u8> {
    let query = Query::new(&Hash::default(), Uint::new(&[7]).unwrap()).unwrap().to_der().unwrap();
    let honest = Authority::new(Hash::default()).respond(&query, Time::from_unix(1_800_000_000));
    let mut reply = Reply::from_der(&honest.body).unwrap();
    edit(&mut reply.token.as_mut().unwrap().content, path, change);
    reply.to_der().unwrap()
}

fn edit(list: &mut Any, path: &[usize], change: &dyn Fn(&mut Vec<Any>)) {
    let mut members: Vec<Any> = Any::new(Tag::Sequence, list.value()).unwrap().decode_as().unwrap();
    match path {
        [] => change(&mut members),
        [place, rest @ ..] => edit(&mut members[*place], rest, change),
    }
    *list = Any::new(list.tag(), Any::encode_from(&members).unwrap().value()).unwrap();
}
