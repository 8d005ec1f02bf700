//! Applies a schema to the input, reading the input front to back.
//!
//! A value is named by its offset, and a container's end is learnt by walking it, so nesting
//! costs no second pass. There are three outcomes: an error, a match, and a match with `unsure`
//! set, which means that a keyword was left unchecked.

use super::Mismatch;
use super::assertion::member_named;
use super::budget::Budget;
use super::container::Shape;
use super::memo::{Member, Memo, inside};
use super::vocabulary::{Keyword, opens_scope, resolve};
use crate::json::{Items, Kind, Str, Value};

/// How many references in a row may lead to nothing but another reference.
pub(super) const MAX_HOPS: usize = 32;
/// The steps that a union's wrong branch may waste before branches are screened.
const MAX_WASTE: usize = 64;

pub(super) type Outcome = Result<(), Mismatch>;

/// One keyword that one value breaks.
#[derive(Clone, Copy)]
pub(super) struct Fault<'a> {
    pub rule: Rule,
    /// The value's offset in the input.
    pub at: usize,
    /// The keyword's argument; for `required`, the missing name.
    pub expected: Value<'a>,
    /// The `properties` beside the keyword, where the message needs them.
    pub properties: Value<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rule {
    Keyword(Keyword),
    /// The schema `false`.
    Nothing,
    /// No branch of an `anyOf` or `oneOf` matches.
    Union {
        scoped: bool,
    },
    /// Several branches of a `oneOf` match.
    Ambiguous,
}

/// Takes each fault, and returns an error to end the walk.
pub(super) type Observer<'a, 'o> = &'o mut dyn FnMut(Fault<'a>) -> Outcome;

pub(super) struct Walk<'a, 'o> {
    root: Value<'a>,
    pub text: &'a [u8],
    pub budget: Budget<'a>,
    /// Without one, the first fault ends the walk.
    pub observer: Option<Observer<'a, 'o>>,
    pub unsure: bool,
    /// Inside a nested `$id`, where references are not followed.
    pub scoped: bool,
    /// If set, only the container at this offset is entered.
    pub shallow: Option<usize>,
    /// The start and end of the value that was measured last.
    pub measured: (usize, usize),
    /// Whether a union's branches get a shallow look before they are followed.
    ///
    /// Without it, a recursive union whose tag comes after its children takes exponential time.
    /// With it, children are read twice. So a check starts without, and starts again if it must.
    screening: bool,
    /// The root's `$defs` or `definitions`, with that key.
    definitions: (Str<'a>, Value<'a>),
    /// Recent references and their targets.
    targets: [(&'a [u8], Value<'a>); 8],
    oldest_target: usize,
    keywords: Memo<'a>,
    pub properties: Memo<'a>,
}

/// The keywords that wait until their whole schema object has been read.
#[derive(Default)]
struct Deferred<'a> {
    shape: Shape<'a>,
    reference: Option<Value<'a>>,
    all_of: Option<Value<'a>>,
    any_of: Option<Value<'a>>,
    one_of: Option<Value<'a>>,
}

impl<'a, 'o> Walk<'a, 'o> {
    pub(super) fn new(root: Value<'a>, instance: Value<'a>) -> Self {
        Self {
            root,
            text: instance.bytes(),
            budget: Budget::new(root, instance),
            observer: None,
            unsure: false,
            scoped: false,
            shallow: None,
            measured: (0, instance.bytes().len()),
            screening: true,
            definitions: (Str::default(), Value::NULL),
            targets: [(&[], Value::NULL); 8],
            oldest_target: 0,
            keywords: Memo::new(true),
            properties: Memo::new(false),
        }
    }

    pub(super) fn check(root: Value<'a>, instance: Value<'a>) -> Outcome {
        let mut walk = Self::new(root, instance);
        walk.screening = false;
        match walk.apply(root, 0) {
            Err(Mismatch::TooComplex | Mismatch::TooDeep) => walk = Self::new(root, instance),
            outcome => return outcome,
        }
        walk.apply(root, 0)
    }

    /// Applies `schema` to the value at offset `at`.
    pub(super) fn apply(&mut self, schema: Value<'a>, at: usize) -> Outcome {
        let scoped = self.scoped;
        let outcome = self.budget.descend().and_then(|()| self.follow(schema, at));
        self.budget.ascend();
        self.scoped = scoped;
        outcome
    }

    /// References are followed in a loop, so that they take no stack.
    fn follow(&mut self, mut schema: Value<'a>, at: usize) -> Outcome {
        for _ in 0..MAX_HOPS {
            self.budget.step()?;
            let mut deferred = Deferred::default();
            self.read_keywords(schema, at, &mut deferred)?;
            self.container(&deferred.shape, at)?;
            if deferred.all_of.or(deferred.any_of).or(deferred.one_of).is_some() {
                self.combine(&deferred, at)?;
            }
            let Some(reference) = deferred.reference else { return Ok(()) };
            let Some(target) = self.target(reference) else { return self.unchecked() };
            schema = target;
        }
        Err(Mismatch::TooDeep)
    }

    // Not inlined, to keep its locals out of the frames that recur.
    #[inline(never)]
    fn read_keywords(&mut self, schema: Value<'a>, at: usize, later: &mut Deferred<'a>) -> Outcome {
        match schema.as_bool() {
            Some(true) => return Ok(()),
            Some(false) => return self.fault(Rule::Nothing, at, schema),
            None => self.unsure |= schema.kind() != Kind::Object,
        }
        let kind = self.kind(at);
        if kind == Kind::Null && schema.get("nullable").and_then(Value::as_bool) == Some(true) {
            // Drafts disagree on whether `nullable` overrides the keywords beside it.
            return self.unchecked();
        }
        let is_root = schema.bytes().len() == self.root.bytes().len();
        let mut rest = inside(schema);
        while let Some(Member { key, keyword, value: argument }) = self.keywords.next(&mut rest) {
            match keyword {
                Keyword::Other => {}
                keyword if !keyword.takes(argument) => {
                    self.unsure = true;
                    later.shape.note_unchecked(keyword);
                }
                Keyword::Ref => later.reference = Some(argument),
                Keyword::AllOf => later.all_of = Some(argument),
                Keyword::AnyOf => later.any_of = Some(argument),
                Keyword::OneOf => later.one_of = Some(argument),
                Keyword::Id => self.scoped |= !is_root && opens_scope(argument),
                Keyword::Definitions if is_root => self.definitions = (key, argument),
                keyword if later.shape.note(keyword, argument, kind) => {}
                keyword => {
                    if !self.holds(keyword, argument, at)? {
                        self.fault(Rule::Keyword(keyword), at, argument)?;
                    }
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn combine(&mut self, keywords: &Deferred<'a>, at: usize) -> Outcome {
        for branch in keywords.all_of.unwrap_or(Value::NULL).items() {
            self.apply(branch, at)?;
        }
        for exclusive in [false, true] {
            let union = if exclusive { keywords.one_of } else { keywords.any_of };
            let Some(branches) = union else { continue };
            let observer = self.observer.take();
            let broken = self.union(branches, exclusive, at);
            self.observer = observer;
            if let Some(rule) = broken? {
                self.fault(rule, at, branches)?;
            }
        }
        Ok(())
    }

    /// The rule that the value breaks, if any.
    fn union(
        &mut self,
        branches: Value<'a>,
        exclusive: bool,
        at: usize,
    ) -> Result<Option<Rule>, Mismatch> {
        let (mut unsure, mut measured) = (self.unsure, self.measured);
        let (mut matched, mut surely_matched) = (false, false);
        for branch in branches.items() {
            match self.attempt(branch, at) {
                Err(Mismatch::Invalid) => continue,
                outcome => outcome?,
            }
            if surely_matched && !self.unsure {
                return Ok(Some(Rule::Ambiguous));
            }
            unsure |= self.unsure;
            surely_matched |= !self.unsure;
            (matched, measured) = (true, self.measured);
            if !exclusive {
                break;
            }
        }
        (self.unsure, self.measured) = (unsure, measured);
        Ok((!matched).then_some(Rule::Union { scoped: self.scoped }))
    }

    fn attempt(&mut self, branch: Value<'a>, at: usize) -> Outcome {
        let nests = matches!(self.kind(at), Kind::Object | Kind::Array);
        if nests && self.screening && self.shallow.is_none() {
            self.shallow = Some(at);
            let outcome = self.apply(branch, at);
            self.shallow = None;
            outcome?;
        }
        self.unsure = false;
        let steps = self.budget.steps_left();
        let outcome = self.apply(branch, at);
        let wasteful = nests && steps.abs_diff(self.budget.steps_left()) > MAX_WASTE;
        if outcome == Err(Mismatch::Invalid) && wasteful && !self.screening {
            return Err(Mismatch::TooComplex);
        }
        outcome
    }

    #[inline(never)]
    fn target(&mut self, reference: Value<'a>) -> Option<Value<'a>> {
        if self.scoped {
            return None;
        }
        if let Some(&(_, target)) = self.targets.iter().find(|(key, _)| *key == reference.bytes()) {
            return Some(target);
        }
        let target =
            self.definition(reference.text()).or_else(|| resolve(self.root, reference.text()))?;
        self.oldest_target = (self.oldest_target + 1) % self.targets.len();
        *self.targets.get_mut(self.oldest_target)? = (reference.bytes(), target);
        Some(target)
    }

    /// A short cut for `#/$defs/Name`, which saves reading the root again.
    fn definition(&self, reference: Str) -> Option<Value<'a>> {
        let (key, definitions) = self.definitions;
        let name =
            reference.raw().strip_prefix(b"#/")?.strip_prefix(key.raw())?.strip_prefix(b"/")?;
        let plain = !name.iter().any(|byte| matches!(byte, b'/' | b'~' | b'%' | b'\\'));
        member_named(definitions, Str::escaped(name)).filter(|_| plain)
    }

    pub(super) fn unchecked(&mut self) -> Outcome {
        self.unsure = true;
        Ok(())
    }

    pub(super) fn fault(&mut self, rule: Rule, at: usize, expected: Value<'a>) -> Outcome {
        self.report(Fault { rule, at, expected, properties: Value::NULL })
    }

    pub(super) fn report(&mut self, fault: Fault<'a>) -> Outcome {
        self.observer.as_mut().map_or(Err(Mismatch::Invalid), |observer| observer(fault))
    }

    pub(super) fn kind(&self, at: usize) -> Kind {
        Value::trusted(self.text.get(at..).unwrap_or_default()).kind()
    }

    /// The whole value at `at`, which is free if it was the last one measured.
    pub(super) fn value(&mut self, at: usize) -> Result<Value<'a>, Mismatch> {
        if self.measured.0 != at {
            let len = value_at(self.text, at).bytes().len();
            self.budget.read(len)?;
            self.measured = (at, at + len);
        }
        Ok(Value::trusted(self.text.get(at..self.measured.1).unwrap_or_default()))
    }
}

/// The value that starts at offset `at` of checked JSON.
pub(super) fn value_at(text: &[u8], at: usize) -> Value<'_> {
    let rest = text.get(at..).unwrap_or_default();
    if let [b'"' | b'[' | b'{', ..] = rest {
        return Items::of_list(rest).next().unwrap_or(Value::NULL);
    }
    let mut scalars = rest.split(|byte| matches!(byte, b',' | b']' | b'}' | ..=b' '));
    Value::trusted(scalars.next().unwrap_or_default())
}
