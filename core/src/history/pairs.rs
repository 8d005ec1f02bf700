//! Calls and their results: one each, in the right place, under an id of their own.

use alloc::borrow::Cow;
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::draft::{At, Block, Draft, Role, Type};
use super::log::{Log, quoted, ticked};
use super::{Format, results, rules};
use crate::ids::is_identifier;

struct Call {
    at: At,
    exchange: usize,
    /// The call before this one with the same id.
    previous: Option<usize>,
    /// The call after this one with the same id.
    next: Option<usize>,
    /// Its newest result.
    result: Option<At>,
    /// Whether that result leaves it open for more.
    is_running: bool,
    new_id: Option<Vec<u8>>,
}

/// The calls that share an id, which in a valid history is one.
struct Namesakes {
    /// The oldest that may still lack a result.
    first: usize,
    /// The one in the newest turn that the next result answers.
    current: usize,
    last: usize,
}

/// What a block of the user's turn, or one that belongs there, turns out to be.
#[derive(Clone, Copy)]
enum Verdict {
    Answers(usize),
    /// A further result for a running call.
    Updates(usize),
    Repeats {
        same: bool,
    },
    Orphan,
    /// Media that another role sent.
    Stray,
}

struct Found {
    at: At,
    exchange: usize,
    role: Role,
    /// Whether nothing but results precedes it in the user's turn.
    leads: bool,
    verdict: Verdict,
}

/// What has to be added to a user's turn.
#[derive(Default)]
struct Additions<'a> {
    results: Vec<Block<'a>>,
    after_results: Vec<Block<'a>>,
}

type Ids<'a> = BTreeMap<Cow<'a, [u8]>, Namesakes>;

pub(super) fn pair(draft: &mut Draft<'_>, log: &mut Log) {
    let (mut calls, found, ids) = match_up(draft);
    let mut additions = BTreeMap::new();
    let mut fresh = FreshIds::default();
    let copies: Vec<_> = (0..calls.len()).map(|index| is_copy(draft, &calls, index)).collect();
    for (index, is_copy) in copies.into_iter().enumerate() {
        let Call { at, exchange, previous, result, .. } = calls[index];
        if is_copy {
            let copy = draft.take(at);
            let found = format!("The call {} is there twice.", ticked(&copy.id));
            log.edited(&rules::DUPLICATE_CALL, copy.place, found);
            continue;
        }
        let format = draft.format;
        let call = draft.block_mut(at);
        if result.is_none() {
            let found = format!("The call {} has no result.", ticked(&call.id));
            log.mended(&rules::MISSING_RESULT, call.place, found);
        }
        let (is_legal, is_taken) = match format {
            Format::Anthropic => (is_identifier(&call.id), previous.is_some()),
            // Servers spell ids freely, and some number them afresh in every turn.
            Format::ChatCompletions => {
                (!call.id.is_empty(), previous.is_some_and(|at| calls[at].exchange == exchange))
            }
        };
        if !is_legal || is_taken {
            fresh.rename(call, is_legal, "", |id| ids.contains_key(id), log);
            calls[index].new_id = Some(call.id.to_vec());
        }
        if result.is_none() {
            let turn: &mut Additions<'_> = additions.entry(exchange).or_default();
            turn.results.push(results::interrupted(call, format));
        }
    }
    let mut replacements = BTreeMap::new();
    for found in &found {
        let (exchange, content) = settle(draft, found, &calls, &mut additions, log);
        if content.is_empty() {
            continue;
        }
        // What stood among the user's other content keeps its place there.
        if found.role == Role::User && !found.leads && !matches!(found.verdict, Verdict::Answers(_))
        {
            let (message, block) = found.at;
            replacements.entry(message).or_insert_with(BTreeMap::new).insert(block, content);
        } else {
            additions.entry(exchange).or_default().after_results.extend(content);
        }
    }
    for (message, mut replacements) in replacements {
        let blocks = &mut draft.messages[message].blocks;
        for (index, block) in core::mem::take(blocks).into_iter().enumerate() {
            blocks.push(block);
            blocks.extend(replacements.remove(&index).unwrap_or_default());
        }
    }
    for (exchange, Additions { mut results, after_results }) in additions {
        results.extend(after_results);
        log.touch(draft.insert_after_results(exchange, results));
    }
}

/// Decides which call each result answers, and changes nothing.
fn match_up<'a>(draft: &Draft<'a>) -> (Vec<Call>, Vec<Found>, Ids<'a>) {
    let (mut calls, mut found, mut ids) = (Vec::new(), Vec::new(), Ids::new());
    for exchange in 0..draft.exchanges.len() {
        let mut leads = true;
        for (at, role, block) in draft.blocks_in(exchange) {
            leads &= role != Role::User || block.kind == Type::Result;
            let verdict = match block.kind {
                Type::Call => {
                    add_call(&mut calls, &mut ids, block, at, exchange);
                    continue;
                }
                Type::Result => match ids.get_mut(&*block.id) {
                    Some(namesakes) => answer(draft, &mut calls, namesakes, at, role),
                    None if draft.continues_thread => continue,
                    None => Verdict::Orphan,
                },
                Type::Media if role != Role::User => Verdict::Stray,
                _ => continue,
            };
            found.push(Found { at, exchange, role, leads, verdict });
        }
    }
    // A result may stand before its call, or after a later call with the same id.
    for found in &mut found {
        let (Verdict::Orphan | Verdict::Repeats { same: false }) = found.verdict else { continue };
        let Some(namesakes) = ids.get_mut(&*draft.block(found.at).id) else { continue };
        while let Call { result: Some(_), next: Some(next), .. } = calls[namesakes.first] {
            namesakes.first = next;
        }
        if calls[namesakes.first].result.is_none() {
            calls[namesakes.first].result = Some(found.at);
            found.verdict = Verdict::Answers(namesakes.first);
        }
    }
    (calls, found, ids)
}

fn add_call<'a>(
    calls: &mut Vec<Call>,
    ids: &mut Ids<'a>,
    call: &Block<'a>,
    at: At,
    exchange: usize,
) {
    let index = calls.len();
    let alone = Namesakes { first: index, current: index, last: index };
    let namesakes = ids.entry(call.id.clone()).or_insert(alone);
    let previous =
        Some(core::mem::replace(&mut namesakes.last, index)).filter(|&last| last != index);
    if let Some(previous) = previous.map(|previous| &mut calls[previous]) {
        previous.next = Some(index);
        if previous.exchange != exchange {
            namesakes.current = index;
        }
    }
    let (next, result, new_id) = (None, None, None);
    calls.push(Call { at, exchange, previous, next, result, is_running: false, new_id });
}

fn answer(
    draft: &Draft<'_>,
    calls: &mut [Call],
    namesakes: &mut Namesakes,
    at: At,
    role: Role,
) -> Verdict {
    if let Call { result: Some(_), next: Some(next), .. } = calls[namesakes.current] {
        namesakes.current = next;
    }
    let (call, result) = (&mut calls[namesakes.current], draft.block(at));
    let verdict = match call.result {
        None => Verdict::Answers(namesakes.current),
        Some(_) if call.is_running && role == Role::User => Verdict::Updates(namesakes.current),
        Some(earlier) => {
            return Verdict::Repeats { same: draft.block(earlier).json == result.json };
        }
    };
    call.result = Some(at);
    call.is_running =
        result.is_running && role == Role::User && results::may_run_on(draft.block(call.at));
    verdict
}

/// Whether a call only repeats the one before it in its turn, and has no result of its own.
fn is_copy(draft: &Draft<'_>, calls: &[Call], index: usize) -> bool {
    let call = &calls[index];
    call.result.is_none()
        && call.previous.map(|previous| &calls[previous]).is_some_and(|previous| {
            previous.exchange == call.exchange
                && draft.block(previous.at).json == draft.block(call.at).json
        })
}

/// Acts on a verdict: fits a result to its call, and moves what is out of place. Returns what
/// became ordinary content, and the exchange that it belongs in.
fn settle<'a>(
    draft: &mut Draft<'a>,
    found: &Found,
    calls: &[Call],
    additions: &mut BTreeMap<usize, Additions<'a>>,
    log: &mut Log,
) -> (usize, Vec<Block<'a>>) {
    let &Found { at, exchange, role, leads, verdict } = found;
    let (format, place) = (draft.format, draft.block(at).place);
    let id = |draft: &Draft<'_>| ticked(&draft.block(at).id);
    match verdict {
        Verdict::Answers(call) | Verdict::Updates(call) => {
            let call = &calls[call];
            let in_place = leads && role == Role::User && exchange == call.exchange;
            let moves = matches!(verdict, Verdict::Answers(_)) && !in_place;
            if moves {
                let found =
                    format!("The result for {} belongs right after its call's turn.", id(draft));
                log.edited(&rules::MISPLACED_RESULT, place, found);
            }
            let mut result = core::mem::take(draft.block_mut(at));
            if let Some(id) = &call.new_id {
                result.set_id(results::id_key(format), id);
            }
            let evicted = results::fit(&mut result, draft.block(call.at), format, log);
            if moves {
                draft.take(at);
                additions.entry(call.exchange).or_default().results.push(result);
            } else {
                *draft.block_mut(at) = result;
            }
            (if moves { call.exchange } else { exchange }, evicted)
        }
        Verdict::Repeats { same } => {
            let found = format!("The call {} already has a result.", id(draft));
            log.edited(&rules::DUPLICATE_RESULT, place, found);
            let result = draft.take(at);
            (exchange, if same { Vec::new() } else { results::as_content(&result, format) })
        }
        Verdict::Orphan => {
            let found = format!("The result for {} answers no call.", id(draft));
            log.edited(&rules::ORPHAN_RESULT, place, found);
            (exchange, results::as_content(&draft.take(at), format))
        }
        Verdict::Stray => {
            let media = draft.take(at);
            let found = format!("Only the user can send a {} block.", quoted(media.get("type")));
            log.edited(&rules::MISPLACED_BLOCK, place, found);
            (exchange, alloc::vec![media])
        }
    }
}

/// Makes ids that depend on the input alone. Each ends in a number of its own.
#[derive(Default)]
pub(super) struct FreshIds(usize);

impl FreshIds {
    /// Renames a call whose id is illegal, or else a duplicate.
    pub fn rename(
        &mut self,
        call: &mut Block<'_>,
        is_legal: bool,
        prefix: &str,
        is_taken: impl Fn(&[u8]) -> bool,
        log: &mut Log,
    ) {
        // With the number, this stays within the 40 characters that Chat Completions allows.
        const STEM: usize = 30;
        let (rule, fault) = match is_legal {
            true => (&rules::DUPLICATE_ID, "belongs to an earlier call"),
            false => (&rules::INVALID_ID, "is missing or has a form that the API refuses"),
        };
        log.edited(rule, call.place, format!("The id {} {fault}.", ticked(&call.id)));
        let stem = call.id.strip_prefix(prefix.as_bytes()).unwrap_or(&call.id);
        let stem = if stem.is_empty() { b"call" } else { stem };
        let legal = |&byte: &u8| if byte.is_ascii_alphanumeric() { byte.into() } else { '_' };
        let stem: String = stem.iter().take(STEM).map(legal).collect();
        loop {
            self.0 += 1;
            let id = format!("{prefix}{stem}_{}", self.0);
            if !is_taken(id.as_bytes()) {
                return call.set_id("id", id.as_bytes());
            }
        }
    }
}
