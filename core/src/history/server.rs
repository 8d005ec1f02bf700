//! Calls that the server runs. Their results may come turns later, and until then the user's
//! turns hold nothing but results.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::vec::Vec;

use super::draft::{At, Block, Draft, Role, Type, decoded_id};
use super::log::{Log, Place, ticked};
use super::pairs::FreshIds;
use super::rules;
use crate::ids::is_identifier;

const ID_PREFIX: &str = "srvtoolu_";

pub(super) struct ServerCall {
    at: At,
    place: Place,
    exchange: usize,
    /// The exchange that holds its result.
    closed_in: Option<usize>,
    /// The calls that its code made, with their exchanges.
    made: Vec<(At, usize)>,
}

/// Matches server calls with their results, and programmatic calls with the code that made them.
pub(super) fn pair(draft: &mut Draft<'_>, log: &mut Log) -> Vec<ServerCall> {
    let mut blocks = Vec::new();
    for exchange in 0..draft.exchanges.len() {
        let relevant = draft.blocks_in(exchange).filter(|(_, _, block)| {
            matches!(block.kind, Type::ServerCall | Type::ServerResult) || block.caller.is_some()
        });
        blocks.extend(relevant.map(|(at, ..)| (at, exchange)));
    }
    let taken: BTreeSet<_> = blocks.iter().map(|(at, _)| draft.block(*at).id.clone()).collect();
    let (mut calls, mut newest) = (Vec::<ServerCall>::new(), BTreeMap::new());
    let mut fresh = FreshIds::default();
    for (at, exchange) in blocks {
        let open = |id: &[u8]| {
            newest.get(id).copied().filter(|&call: &usize| calls[call].closed_in.is_none())
        };
        let block = draft.block(at);
        let answered = (block.kind == Type::ServerResult).then(|| open(&block.id));
        if let Some(caller) = block.caller.map(decoded_id) {
            match open(&caller).filter(|&code| draft.block(calls[code].at).id == caller) {
                Some(code) => calls[code].made.push((at, exchange)),
                None if draft.continues_thread => {}
                None => {
                    let found = format!("Its caller {} is no open server call.", ticked(&caller));
                    log.edited(&rules::ORPHAN_CALLER, block.place, found);
                    make_direct(draft.block_mut(at));
                }
            }
        }
        match answered {
            Some(Some(call)) => {
                calls[call].closed_in = Some(exchange);
                let id = draft.block(calls[call].at).id.clone();
                if id != draft.block(at).id {
                    draft.block_mut(at).set_id("tool_use_id", &id);
                }
            }
            Some(None) if !draft.continues_thread => {
                let result = draft.block_mut(at);
                let found =
                    format!("The server result for {} answers no call.", ticked(&result.id));
                log.edited(&rules::ORPHAN_RESULT, result.place, found);
                result.turn_into_text();
            }
            None if draft.block(at).kind == Type::ServerCall => {
                let call = draft.block_mut(at);
                let prefix = if call.get("type").is("server_tool_use") { ID_PREFIX } else { "" };
                let rest = call.id.strip_prefix(prefix.as_bytes()).unwrap_or_default();
                let is_legal = is_identifier(rest) && (prefix.is_empty() || !rest.contains(&b'-'));
                if newest.insert(call.id.clone(), calls.len()).is_some() || !is_legal {
                    fresh.rename(call, is_legal, prefix, |id| taken.contains(id), log);
                }
                let (place, made) = (call.place, Vec::new());
                calls.push(ServerCall { at, place, exchange, closed_in: None, made });
            }
            _ => {}
        }
    }
    calls
}

fn make_direct(call: &mut Block<'_>) {
    call.caller = None;
    call.remove("caller");
}

/// Keeps other content out of the user's turns while a server call is open. Returns the calls that
/// the server has yet to finish.
pub(super) fn hold<'a>(
    draft: &mut Draft<'a>,
    calls: &[ServerCall],
    log: &mut Log,
) -> Vec<Block<'a>> {
    if calls.is_empty() {
        return Vec::new();
    }
    postpone_content(draft, calls, log);
    let last = draft.exchanges.len() - 1;
    let last_spoken = (0..=last).rfind(|&exchange| user_content(draft, exchange).next().is_some());
    let undisturbed = |call: &ServerCall| last_spoken.is_none_or(|spoken| spoken < call.exchange);
    // Only code that waits for the client keeps the server from finishing within one turn.
    let code_waits =
        calls.iter().filter(|call| call.closed_in.is_none() && undisturbed(call)).any(|code| {
            code.made
                .iter()
                .any(|&(at, exchange)| exchange == last && draft.block(at).kind == Type::Call)
        });
    let mut pending = Vec::new();
    for call in calls.iter().filter(|call| call.closed_in.is_none()) {
        if undisturbed(call) && (call.exchange == last || code_waits) {
            pending.push(Block::new(
                Type::ServerCall,
                call.place,
                draft.block(call.at).json.clone(),
            ));
            continue;
        }
        let id = ticked(&draft.take(call.at).id);
        let found =
            format!("The conversation goes on although the server call {id} has no result.");
        log.edited(&rules::UNFINISHED_SERVER_CALL, call.place, found);
        for &(at, _) in &call.made {
            let made = draft.block_mut(at);
            if made.kind != Type::Gone {
                log.followed(&rules::ORPHAN_CALLER, made.place, "Its caller was removed.");
                make_direct(made);
            }
        }
    }
    pending
}

/// Moves what the user said between a server call and its result to after that result.
fn postpone_content(draft: &mut Draft<'_>, calls: &[ServerCall], log: &mut Log) {
    let (mut calls, mut held_until, mut held) = (calls.iter().peekable(), 0, Vec::new());
    for exchange in 0..draft.exchanges.len() {
        while let Some(call) = calls.next_if(|call| call.exchange == exchange) {
            held_until = held_until.max(call.closed_in.unwrap_or(0));
        }
        if exchange < held_until {
            for at in user_content(draft, exchange).collect::<Vec<_>>() {
                let block = draft.take(at);
                let found = "While a server call is open, the user's turn can hold only results.";
                log.edited(&rules::CONTENT_DURING_SERVER_CALL, block.place, found);
                held.push(block);
            }
        } else if !held.is_empty() {
            draft.insert_after_results(exchange, core::mem::take(&mut held));
        }
    }
}

fn user_content(draft: &Draft<'_>, exchange: usize) -> impl Iterator<Item = At> {
    let blocks = draft.blocks_in(exchange);
    blocks
        .filter(|(_, role, block)| *role == Role::User && block.kind != Type::Result)
        .map(|(at, ..)| at)
}
