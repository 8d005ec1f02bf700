//! The message in progress, as a tree of linked records in [`Region::Delta`].
//!
//! Fragments of any member of any call may come in any order. Appending each where it arrives, and
//! linking it to its member, keeps the work linear. The last record has no length yet, so a run of
//! deltas can simply be added to the region.

use core::ops::Range;

use crate::buffer::{Buffer, Full, Region};
use crate::dialect::reply::{Fault, TOO_ODD};
use crate::json::{Sink, write};

/// What a node is, and so how it is merged and written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tag {
    /// Its children are members, whose bytes are their keys.
    Object,
    /// An object whose bytes are the id that the server gave.
    Call,
    List,
    /// Its children are pieces of a string, still escaped.
    String,
    /// Its children are pieces of JSON text.
    Arguments,
    /// Arguments that are no object, and go back as `{}`.
    NoArguments,
    /// Its last child is its JSON.
    Value,
    Piece,
    /// Pieces that the host is shown.
    TextPiece,
    ThinkingPiece,
    InputPiece,
}

impl Tag {
    const ALL: [Self; 11] = {
        use Tag::*;
        [
            Object,
            Call,
            List,
            String,
            Arguments,
            NoArguments,
            Value,
            Piece,
            TextPiece,
            ThinkingPiece,
            InputPiece,
        ]
    };
}

#[derive(Clone, Copy)]
enum Field {
    Tag,
    Len,
    Parent,
    Previous,
    Next,
    First,
    Last,
    /// The `index` that the server gave, plus one.
    Index,
}

const HEADER: usize = (Field::Index as usize + 1) * 4;
const OPEN: usize = u32::MAX as usize;

/// The record at this offset. No link leads to the root, so zero means "none".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Node(pub usize);

impl Node {
    pub const ROOT: Self = Self(0);

    fn get(self, tree: &[u8], field: Field) -> usize {
        let bytes = tree.get(self.0 + field as usize * 4..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |bytes| u32::from_ne_bytes(*bytes) as usize)
    }

    fn set(self, buffer: &mut Buffer, field: Field, value: usize) {
        let bytes = buffer.get_mut(Region::Delta).get_mut(self.0 + field as usize * 4..);
        if let Some(bytes) = bytes.and_then(<[u8]>::first_chunk_mut) {
            *bytes = (value as u32).to_ne_bytes();
        }
    }

    fn link(self, tree: &[u8], field: Field) -> Option<Self> {
        Some(Self(self.get(tree, field))).filter(|&node| node != Self::ROOT)
    }

    pub fn tag(self, tree: &[u8]) -> Tag {
        Tag::ALL.get(self.get(tree, Field::Tag)).copied().unwrap_or(Tag::Piece)
    }

    pub fn set_tag(self, buffer: &mut Buffer, tag: Tag) {
        self.set(buffer, Field::Tag, tag as usize);
    }

    pub fn index(self, tree: &[u8]) -> Option<usize> {
        self.get(tree, Field::Index).checked_sub(1)
    }

    pub fn set_index(self, buffer: &mut Buffer, index: Option<usize>) {
        self.set(buffer, Field::Index, index.map_or(0, |index| index + 1));
    }

    pub fn range(self, tree: &[u8]) -> Range<usize> {
        let start = self.0 + HEADER;
        start..start.saturating_add(self.get(tree, Field::Len)).min(tree.len())
    }

    pub fn bytes(self, tree: &[u8]) -> &[u8] {
        tree.get(self.range(tree)).unwrap_or_default()
    }

    pub fn parent(self, tree: &[u8]) -> Self {
        Self(self.get(tree, Field::Parent))
    }

    pub fn first(self, tree: &[u8]) -> Option<Self> {
        self.link(tree, Field::First)
    }

    pub fn last(self, tree: &[u8]) -> Option<Self> {
        self.link(tree, Field::Last)
    }

    pub fn next(self, tree: &[u8]) -> Option<Self> {
        self.link(tree, Field::Next)
    }

    pub fn children(self, tree: &[u8]) -> impl Iterator<Item = Self> {
        core::iter::successors(self.first(tree), |node| node.next(tree))
    }

    pub fn newest_children(self, tree: &[u8]) -> impl Iterator<Item = Self> {
        core::iter::successors(self.last(tree), |node| node.link(tree, Field::Previous))
    }

    pub fn member(self, tree: &[u8], key: &[u8]) -> Option<Self> {
        self.children(tree).find(|member| member.bytes(tree) == key)
    }

    /// The JSON of a member that is a [`Tag::Value`].
    pub fn value<'a>(self, tree: &'a [u8], key: &[u8]) -> &'a [u8] {
        self.member(tree, key)
            .and_then(|member| member.last(tree))
            .map_or(b"", |piece| piece.bytes(tree))
    }
}

#[derive(Debug, Default)]
pub(super) struct Tree {
    newest: Node,
}

impl Tree {
    /// Adds a child, or with no parent the root.
    pub fn add(
        &mut self,
        buffer: &mut Buffer,
        parent: Option<Node>,
        tag: Tag,
        fill: write::Fill,
    ) -> Result<Node, Full> {
        let tree = buffer.get(Region::Delta);
        let (node, sealed_len) = (Node(tree.len()), self.newest.range(tree).len());
        let previous = parent.and_then(|parent| parent.last(tree));
        let links = [parent, previous].map(|node| node.unwrap_or_default().0);
        let header = [tag as usize, OPEN, links[0], links[1], 0, 0, 0, 0]
            .map(|word| (word as u32).to_ne_bytes());
        buffer.write(Region::Delta, &mut |_, out| {
            out.put(header.as_flattened());
            fill(out);
        })?;
        if let Some(parent) = parent {
            self.newest.set(buffer, Field::Len, sealed_len);
            let (before, link) =
                previous.map_or((parent, Field::First), |previous| (previous, Field::Next));
            before.set(buffer, link, node.0);
            parent.set(buffer, Field::Last, node.0);
        }
        self.newest = node;
        Ok(node)
    }

    /// The member with this key and tag, added if there is none.
    pub fn member(
        &mut self,
        buffer: &mut Buffer,
        object: Node,
        key: &[u8],
        tag: Tag,
    ) -> Result<Node, Fault> {
        let tree = buffer.get(Region::Delta);
        match object.member(tree, key) {
            Some(member) => Ok(member),
            // Finding a member is a search of them all.
            None if object.children(tree).count() == 255 => Err(TOO_ODD),
            None => Ok(self.add(buffer, Some(object), tag, &mut |out| out.put(key))?),
        }
    }

    pub fn append(
        &mut self,
        buffer: &mut Buffer,
        member: Node,
        tag: Tag,
        fill: write::Fill,
    ) -> Result<(), Full> {
        match member.last(buffer.get(Region::Delta)) == Some(self.newest) {
            true => buffer.write(Region::Delta, &mut |_, out| fill(out)).map(drop),
            false => self.add(buffer, Some(member), tag, fill).map(drop),
        }
    }

    /// Gives a member this JSON. Saying the same again changes nothing.
    pub fn assign(
        &mut self,
        buffer: &mut Buffer,
        object: Node,
        key: &[u8],
        json: &[u8],
    ) -> Result<(), Fault> {
        let member = self.member(buffer, object, key, Tag::Value)?;
        let tree = buffer.get(Region::Delta);
        if member.tag(tree) == Tag::Value && object.value(tree, key) != json {
            self.add(buffer, Some(member), Tag::Piece, &mut |out| out.put(json))?;
        }
        Ok(())
    }

    pub fn is_newest(&self, node: Option<Node>) -> bool {
        node == Some(self.newest)
    }
}
