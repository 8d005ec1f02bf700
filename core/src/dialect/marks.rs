//! Counting the host's own cache marks, which the API limits in number and order.

use crate::json::{Items, Kind, Value};

/// The cache marks of a stretch of the request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Marks {
    count: u8,
    has_5m: bool,
    has_1h: bool,
    is_misordered: bool,
}

impl Marks {
    /// The mark on a block, a tool or the request itself, if it has one.
    pub fn on(object: Value) -> Self {
        let mark = object.at("cache_control");
        let is_set = mark.kind() == Kind::Object;
        let has_1h = mark.at("ttl").is("1h");
        Self { count: is_set.into(), has_5m: is_set && !has_1h, has_1h, is_misordered: false }
    }

    /// The marks on the items of a list.
    pub fn on_items(list: Value) -> Self {
        list.items().fold(Self::default(), |marks, item| marks.then(Self::on(item)))
    }

    /// The marks in the lists of a stored prefix.
    pub fn in_prefix(prefix: &[u8]) -> Self {
        Items::of_list(prefix).fold(Self::default(), |marks, list| marks.then(Self::on_items(list)))
    }

    /// These marks, followed by `later` ones.
    #[must_use]
    pub fn then(self, later: Self) -> Self {
        Self {
            count: self.count.saturating_add(later.count),
            has_5m: self.has_5m || later.has_5m,
            has_1h: self.has_1h || later.has_1h,
            is_misordered: self.is_misordered
                || later.is_misordered
                || (self.has_5m && later.has_1h),
        }
    }

    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    pub fn is_legal(self) -> bool {
        self.count <= 4 && !self.is_misordered
    }
}
