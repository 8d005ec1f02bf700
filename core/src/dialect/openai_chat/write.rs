//! Turning the finished tree into the message that goes back.

use super::tree::{Node, Tag};
use crate::buffer::Region;
use crate::dialect::reply::write_rejected;
use crate::dialect::{Fault, Flaw, Staging};
use crate::json::{self, ErrorKind, Kind, Sink, Value, write};

/// Parses each call's arguments strictly. Those that are no object go back as `{}`, since some
/// servers fail on anything else, and a note keeps the call from running.
pub(super) fn settle_calls(staging: &mut Staging) -> Result<(), Fault> {
    let buffer = &mut *staging.buffer;
    let tree = buffer.get(Region::Delta);
    let mut next = Node::ROOT.member(tree, b"tool_calls").and_then(|calls| calls.first(tree));
    while let Some(call) = next {
        let tree = buffer.get(Region::Delta);
        next = call.next(tree);
        let function = call.member(tree, b"function").unwrap_or(call);
        let is_named = !Value::trusted(function.value(tree, b"name")).text().is_empty();
        let arguments = function
            .member(tree, b"arguments")
            .filter(|_| is_named || staging.reply.ending.is_cut());
        let arguments = arguments.ok_or(Fault::Malformed(Flaw::NamelessCall))?;
        let (region, range) = match arguments.first(tree) {
            Some(only) if only.next(tree).is_none() => (Region::Delta, only.range(tree)),
            _ => {
                let joined = buffer.write(Region::Partial, &mut |view, out| {
                    write_pieces(arguments, view.get(Region::Delta), out);
                });
                (Region::Partial, 0..joined?)
            }
        };
        let text = buffer.view().slice(region, range.clone());
        let kind = match json::parse_to_depth(text, staging.max_depth) {
            Ok(input) => input.kind(),
            Err(error) if error.kind == ErrorKind::TooDeep => return Err(error.into()),
            Err(_) if text.trim_ascii().is_empty() => Kind::Null,
            Err(_) => Kind::String,
        };
        // Groq writes `null` for a call with no arguments.
        if !matches!(kind, Kind::Object | Kind::Null) {
            staging.reply.count_oddity()?;
            buffer.write(Region::Notes, &mut |view, out| {
                let id = Value::trusted(call.value(view.get(Region::Delta), b"id"));
                write_rejected(out, id.text().raw(), view.slice(region, range.clone()));
            })?;
        }
        if kind != Kind::Object {
            arguments.set_tag(buffer, Tag::NoArguments);
        }
        buffer.clear(Region::Partial);
    }
    Ok(())
}

fn write_pieces(node: Node, tree: &[u8], out: &mut dyn Sink) {
    node.children(tree).for_each(|piece| out.put(piece.bytes(tree)));
}

/// The reader's rules bound the depth of the tree at five.
pub(super) fn write_node(node: Node, tree: &[u8], out: &mut dyn Sink) {
    let mut separator: &[u8] = b"";
    match node.tag(tree) {
        Tag::Object | Tag::Call => {
            out.put(b"{");
            for member in node.children(tree) {
                // An empty list of calls is refused.
                if member.tag(tree) != Tag::List || member.first(tree).is_some() {
                    out.put(core::mem::replace(&mut separator, b","));
                    [b"\"", member.bytes(tree), b"\":"]
                        .into_iter()
                        .for_each(|bytes| out.put(bytes));
                    write_node(member, tree, out);
                }
            }
            out.put(b"}");
        }
        Tag::List => {
            out.put(b"[");
            for item in node.children(tree) {
                out.put(core::mem::replace(&mut separator, b","));
                write_node(item, tree, out);
            }
            out.put(b"]");
        }
        Tag::NoArguments => out.put(br#""{}""#),
        Tag::Value => out.put(node.last(tree).map_or(b"null", |piece| piece.bytes(tree))),
        tag => {
            out.put(b"\"");
            match tag {
                Tag::Arguments => write_pieces(node, tree, &mut write::Escaper(out)),
                _ => write_pieces(node, tree, out),
            }
            out.put(b"\"");
        }
    }
}
