//! Finds tools that a model could take for one another.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use super::tool::Tool;

/// The weighted share of their words that two descriptions must have in common.
const MIN_SIMILARITY: f32 = 0.6;
/// How many earlier tools a word is matched with. A word in more than these weighs next to nothing.
const MAX_MATCHES: usize = 256;
const FILLER: [&str; 22] = [
    "a",
    "an",
    "the",
    "of",
    "for",
    "to",
    "in",
    "on",
    "by",
    "and",
    "or",
    "is",
    "it",
    "its",
    "this",
    "that",
    "with",
    "use",
    "when",
    "tool",
    "given",
    "specified",
];
const SYNONYMS: [&[&str]; 5] = [
    &["get", "fetch", "retrieve", "lookup"],
    &["search", "find"],
    &["delete", "remove"],
    &["update", "edit", "modify"],
    &["run", "execute"],
];

/// For each tool, the name of the earlier one that it overlaps most, if any.
pub(super) fn twins<'t>(tools: &'t [Tool]) -> Vec<Option<&'t str>> {
    let mut by_name = BTreeMap::new();
    let alike = alike_descriptions(tools);
    let twin = |(index, (tool, alike)): (usize, (&Tool, Option<usize>))| {
        let name = words(tool.name.as_deref()?);
        let namesake = if name.is_empty() { index } else { *by_name.entry(name).or_insert(index) };
        let twin = if namesake < index { namesake } else { alike? };
        tools[twin].name.as_deref()
    };
    tools.iter().zip(alike).enumerate().map(twin).collect()
}

/// Weighted Jaccard similarity through an index of words. A word weighs less the more tools have
/// it, so that shared boilerplate does not count.
fn alike_descriptions(tools: &[Tool]) -> Vec<Option<usize>> {
    let vocabularies: Vec<BTreeSet<String>> =
        tools.iter().map(|tool| words(&tool.description).into_iter().collect()).collect();
    let mut users = BTreeMap::<&str, Vec<usize>>::new();
    for (index, vocabulary) in vocabularies.iter().enumerate() {
        vocabulary.iter().for_each(|word| users.entry(word).or_default().push(index));
    }
    let mut totals = vec![0.0; tools.len()];
    let mut shared = vec![0.0; tools.len()];
    let closest = |(index, vocabulary): (usize, &BTreeSet<String>)| {
        let mut candidates = Vec::new();
        for users in vocabulary.iter().map(|word| &users[word.as_str()]) {
            let weight = 1.0 / users.len() as f32;
            totals[index] += weight;
            let earlier = &users[..users.partition_point(|&user| user < index)];
            for &other in earlier.iter().rev().take(MAX_MATCHES) {
                if shared[other] == 0.0 {
                    candidates.push(other);
                }
                shared[other] += weight;
            }
        }
        let mut best = (MIN_SIMILARITY, None);
        for other in candidates {
            let common = core::mem::take(&mut shared[other]);
            let similarity = common / (totals[index] + totals[other] - common);
            if similarity >= best.0 {
                best = (similarity, Some(other));
            }
        }
        best.1
    };
    vocabularies.iter().enumerate().map(closest).collect()
}

/// The words of prose or of a name in any letter case, less filler, with synonyms made one.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in text.chars() {
        if previous.is_lowercase() && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
        previous = character;
    }
    let canonical =
        |word| SYNONYMS.iter().find(|set| set.contains(&word)).map_or(word, |set| set[0]);
    let words = spaced.split(|character: char| !character.is_alphanumeric());
    let kept = words.filter(|word| !word.is_empty() && !FILLER.contains(word));
    kept.map(canonical).map(String::from).collect()
}
