//! Reads Luau's tables where they lie in memory.
//!
//! Freezing a result looks at every entry of every table the reducer copied. Through the C API that costs about 12 ns
//! an entry, several times the copy itself.
//!
//! Invariants:
//! - The structs mirror `lobject.h` and `lstate.h` of the one Luau release that `Cargo.toml` pins, built with three-wide vectors.
//!   `Stack::agrees_with_layout` checks them against the C API in every new VM. A thread's colour and spare room cannot
//!   be checked that way, and rest on the pin alone.
//! - A [`RawValue`] borrows the `Stack` it came from, and everything that can allocate, collect or run Luau needs that
//!   stack mutably, or it exists only inside [`RawTable::read`]. So nothing moves, changes or is freed while one exists.
//! - Nothing is written that needs a write barrier: two flag bytes of any table, the stack of a thread that the collector
//!   has not finished with, and the values of a table that was allocated with no collection step since.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::{ptr, slice};

use mlua::ffi;

#[repr(C)]
pub(super) struct Thread {
    tag: u8,
    colour: u8,
    flags: [u8; 5],
    pub top: *mut Value,
    pub base: *mut Value,
}

impl Thread {
    /// Whether a value can be written at the top with no more ado. Luau gives a new thread and a C function room for
    /// `LUA_MINSTACK` values, and a thread needs a barrier only once the collector has finished with it.
    #[inline(always)]
    pub fn takes_a_value(&self) -> bool {
        const BLACK: u8 = 1 << 2;
        self.colour & BLACK == 0 && self.top.addr() - self.base.addr() < ffi::LUA_MINSTACK as usize * size_of::<Value>()
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Value {
    payload: Payload,
    extra: c_int,
    /// In a key, the upper 28 bits are the offset of the next node in its chain.
    tag: c_int,
}

#[derive(Clone, Copy)]
#[repr(C)]
union Payload {
    object: *const c_void,
    number: f64,
    boolean: c_int,
}

#[repr(C)]
pub(super) struct Node {
    pub value: Value,
    pub key: Value,
}

#[repr(C)]
struct Table {
    header: [u8; 3],
    metamethod_cache: u8,
    readonly: Cell<u8>,
    /// Luau reads this only of a function's environment, and clears it in new and cloned tables. It holds our [`Mark`].
    safeenv: Cell<u8>,
    node_count_log2: u8,
    node_mask: u8,
    array_len: c_int,
    last_free: c_int,
    metatable: *const Table,
    array: *mut Value,
    nodes: *mut Node,
}

#[repr(C)]
struct String {
    header: [u8; 3],
    atom: i16,
    next: *const String,
    hash: u32,
    len: u32,
    bytes: [u8; 0],
}

#[repr(C, align(8))]
struct Buffer {
    header: [u8; 3],
    len: u32,
    bytes: [u8; 0],
}

/// What we have done to a table. Luau itself uses 0 and 1.
#[derive(Clone, Copy)]
pub enum Mark {
    /// It and all it holds are frozen. A table that the game froze may still hold writable ones.
    DeeplyFrozen = 2,
    /// That, and it has been written into an outline.
    Outlined = 3,
    /// That, and its size is worth keeping.
    Remembered = 4,
}

/// A value in the VM. Equality is Luau's raw equality, except that buffers are equal by contents.
#[derive(Clone, Copy, PartialEq)]
pub enum RawValue<'vm> {
    Nil,
    Boolean(bool),
    Number(f64),
    String(RawString<'vm>),
    Buffer(&'vm [u8]),
    Table(RawTable<'vm>),
    /// A description, and something that tells it from others of its type.
    Other(&'static str, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub struct RawString<'vm>(*const String, std::marker::PhantomData<&'vm ()>);

#[derive(Clone, Copy)]
pub struct RawTable<'vm>(&'vm Table);

impl PartialEq for RawTable<'_> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl<'vm> RawValue<'vm> {
    /// # Safety
    /// `object` is the live object of a value with this `tag`, and stays so for `'vm`.
    #[inline(always)]
    unsafe fn of_object(tag: c_int, object: *const c_void) -> Self {
        // SAFETY: the tag gives the object's type, and a buffer's bytes follow its header.
        unsafe {
            match tag {
                ffi::LUA_TSTRING => Self::String(RawString(object.cast(), std::marker::PhantomData)),
                ffi::LUA_TTABLE => Self::Table(RawTable(&*object.cast())),
                ffi::LUA_TBUFFER => {
                    let buffer = object.cast::<Buffer>();
                    Self::Buffer(slice::from_raw_parts((&raw const (*buffer).bytes).cast(), (*buffer).len as usize))
                }
                ffi::LUA_TFUNCTION => Self::Other("a function", object.addr()),
                ffi::LUA_TTHREAD => Self::Other("a thread", object.addr()),
                ffi::LUA_TVECTOR => Self::Other("a vector", object.addr()),
                _ => Self::Other("an engine value", object.addr()),
            }
        }
    }

    pub fn as_table(self) -> Option<RawTable<'vm>> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    /// A number that changes when a variable is given another value, and that outlives the borrow.
    #[inline(always)]
    pub fn identity(self) -> u64 {
        match self {
            Self::Nil => 0,
            Self::Boolean(flag) => 1 + u64::from(flag),
            Self::Number(number) => !number.to_bits(),
            // With the hash, since a new string may take the address of a collected one.
            Self::String(text) => text.0.addr() as u64 ^ u64::from(text.hash()) << 32,
            Self::Buffer(contents) => contents.as_ptr().addr() as u64,
            Self::Table(table) => table.address() as u64,
            Self::Other(_, identity) => identity as u64,
        }
    }
}

impl Value {
    pub const NIL: Self = Self { payload: Payload { boolean: 0 }, extra: 0, tag: ffi::LUA_TNIL };

    #[inline(always)]
    pub fn number(number: f64) -> Self {
        Self { payload: Payload { number }, extra: 0, tag: ffi::LUA_TNUMBER }
    }

    /// A copy, read part by part as Luau writes it. One wide read of a value that was just written would stall.
    #[inline(always)]
    pub fn copied(&self) -> Self {
        // SAFETY: they are reads of references.
        unsafe {
            let Self { payload, extra, tag } = self;
            Self {
                payload: ptr::read_volatile(payload),
                extra: ptr::read_volatile(extra),
                tag: ptr::read_volatile(tag),
            }
        }
    }

    #[inline(always)]
    pub fn tag(&self) -> c_int {
        self.tag & 0xf
    }

    #[inline(always)]
    pub fn is_set(&self) -> bool {
        self.tag() != ffi::LUA_TNIL
    }

    #[inline(always)]
    pub fn read(&self) -> RawValue<'_> {
        // SAFETY: the tag says which member is set, and the table that holds this value keeps its object alive. The key
        // of an empty node may be dead, and is never read.
        unsafe {
            match self.tag() {
                ffi::LUA_TNIL => RawValue::Nil,
                ffi::LUA_TBOOLEAN => RawValue::Boolean(self.payload.boolean != 0),
                ffi::LUA_TNUMBER => RawValue::Number(self.payload.number),
                tag => RawValue::of_object(tag, self.payload.object),
            }
        }
    }

    /// As [`RawValue::identity`], with quick tests first for what most keys and values are.
    #[inline(always)]
    fn identity(&self) -> u64 {
        // SAFETY: as in `read`.
        unsafe {
            if self.tag() == ffi::LUA_TSTRING {
                RawValue::of_object(ffi::LUA_TSTRING, self.payload.object).identity()
            } else if self.tag() == ffi::LUA_TNUMBER {
                RawValue::Number(self.payload.number).identity()
            } else {
                self.other_identity()
            }
        }
    }

    // In line, its tests and those above would become one jump table.
    #[inline(never)]
    fn other_identity(&self) -> u64 {
        self.read().identity()
    }

    #[inline(always)]
    pub fn table(&self) -> Option<RawTable<'_>> {
        // SAFETY: as in `read`.
        (self.tag() == ffi::LUA_TTABLE).then(|| RawTable(unsafe { &*self.payload.object.cast() }))
    }
}

impl<'vm> RawString<'vm> {
    #[inline(always)]
    pub fn bytes(self) -> &'vm [u8] {
        // SAFETY: the string is live, and its bytes follow its header.
        unsafe { slice::from_raw_parts((&raw const (*self.0).bytes).cast(), (*self.0).len as usize) }
    }

    #[inline(always)]
    fn hash(self) -> u32 {
        // SAFETY: the string is live.
        unsafe { (*self.0).hash }
    }
}

impl<'vm> RawTable<'vm> {
    /// What `read` makes of `table`. Being a plain function, it has no way to the VM.
    pub fn read<T>(table: &mlua::Table, read: fn(RawTable<'_>) -> T) -> T {
        // SAFETY: the handle keeps the table alive, and the VM does nothing until `read` returns.
        read(RawTable(unsafe { &*table.to_pointer().cast() }))
    }

    #[inline(always)]
    pub(super) fn array(self) -> &'vm [Value] {
        if self.0.array_len == 0 {
            return &[];
        }
        // SAFETY: the pointer is to that many values. It is null only when there are none.
        unsafe { slice::from_raw_parts(self.0.array, self.0.array_len as usize) }
    }

    #[inline(always)]
    pub(super) fn nodes(self) -> &'vm [Node] {
        // SAFETY: the pointer is to that many nodes. A table without any points at one shared empty node.
        unsafe { slice::from_raw_parts(self.0.nodes, 1 << self.0.node_count_log2) }
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        ptr::from_ref(self.0).addr()
    }

    pub fn has_metatable(self) -> bool {
        !self.0.metatable.is_null()
    }

    pub fn metatable(self) -> Option<Self> {
        // SAFETY: a table keeps its metatable alive.
        unsafe { self.0.metatable.as_ref() }.map(Self)
    }

    pub fn is_frozen(self) -> bool {
        self.0.readonly.get() != 0
    }

    #[inline(always)]
    pub fn has(self, mark: Mark) -> bool {
        self.0.safeenv.get() >= mark as u8
    }

    /// Freezes this table alone, and marks it. The C API would also look up every metamethod, for a cache it can lack.
    #[inline(always)]
    pub fn seal(self, mark: Mark) {
        self.0.readonly.set(self.0.readonly.get() | 1);
        self.0.safeenv.set(mark as u8);
    }

    /// The string at `position` of the array part, from 1, if that is one.
    #[inline(always)]
    pub fn string_at(self, position: c_int) -> Option<RawString<'vm>> {
        let item = self.array().get(position as usize - 1).filter(|item| item.tag() == ffi::LUA_TSTRING)?;
        // SAFETY: as in `Value::read`.
        Some(RawString(unsafe { item.payload.object }.cast(), std::marker::PhantomData))
    }

    /// The values at 1, 2, 3 and so on, for as long as the array part has them.
    #[inline(always)]
    pub fn leading_items(self) -> impl Iterator<Item = RawValue<'vm>> {
        self.array().iter().take_while(|item| item.is_set()).map(Value::read)
    }

    /// The keys and values, without the first `skipped` positions of the array part.
    #[inline(always)]
    pub fn entries_after(self, skipped: usize) -> impl Iterator<Item = (RawValue<'vm>, RawValue<'vm>)> + Clone {
        let items = self.array().iter().zip(1u32..).skip(skipped).filter(|(item, _)| item.is_set());
        let nodes = self.nodes().iter().filter(|node| node.value.is_set());
        let items = items.map(|(item, position)| (RawValue::Number(position.into()), item.read()));
        items.chain(nodes.map(|node| (node.key.read(), node.value.read())))
    }

    /// Visits the values that are tables.
    #[inline(always)]
    pub fn for_each_child(self, mut visit: impl FnMut(RawTable<'vm>)) {
        self.array().iter().filter_map(Value::table).for_each(&mut visit);
        self.nodes().iter().filter_map(|node| node.value.table()).for_each(visit);
    }

    /// A number that changes when an entry is added, removed or given another value.
    #[inline(always)]
    pub fn signature(self) -> u64 {
        let mix = |key: u64, value: u64| {
            let product = u128::from(key ^ 0x9e37_79b9_7f4a_7c15) * u128::from(value ^ 0xd1b5_4a32_d192_ed03);
            product as u64 ^ (product >> 64) as u64
        };
        let mut sum = 0u64;
        for (index, item) in (0..).zip(self.array()) {
            sum = sum.wrapping_add(mix(index, item.identity()));
        }
        for node in self.nodes().iter().filter(|node| node.value.is_set()) {
            sum = sum.wrapping_add(mix(node.key.identity(), node.value.identity()));
        }
        sum
    }

    /// Which node has the key `text`.
    #[inline(always)]
    pub(super) fn node_of(self, text: RawString<'_>) -> Option<usize> {
        let nodes = self.nodes();
        let mut index = text.hash() as usize & (nodes.len() - 1);
        loop {
            let key = &nodes[index].key;
            // SAFETY: the tag says that the member is a pointer, which is only compared.
            if key.tag() == ffi::LUA_TSTRING && unsafe { key.payload.object } == text.0.cast() {
                return Some(index);
            }
            index = index.wrapping_add_signed(Some(key.tag >> 4).filter(|step| *step != 0)? as isize);
        }
    }

    /// The value at `key`. Only strings and positions in the array part are found at once.
    #[inline(always)]
    pub fn get(self, key: RawValue<'_>) -> RawValue<'vm> {
        if let RawValue::String(text) = key { self.field(text) } else { self.get_other(key) }
    }

    /// The value at the key `text`.
    #[inline(always)]
    pub fn field(self, text: RawString<'_>) -> RawValue<'vm> {
        let Some(index) = self.node_of(text) else { return RawValue::Nil };
        self.nodes()[index].value.read()
    }

    fn get_other(self, key: RawValue<'_>) -> RawValue<'vm> {
        if let RawValue::Number(position) = key
            && position.fract() == 0.0
            && (1.0..=self.0.array_len.into()).contains(&position)
        {
            return self.array()[position as usize - 1].read();
        }
        self.entries_after(self.array().len())
            .find(|(found, _)| *found == key)
            .map_or(RawValue::Nil, |(_, value)| value)
    }

    /// Sets the array part to `items`, which are as many.
    ///
    /// # Safety
    /// There has been no collection step since the table was allocated, and nothing read from it is still in use.
    #[inline(always)]
    pub(super) unsafe fn initialise_items(self, items: &[Value]) {
        for (index, item) in items.iter().enumerate().take(self.0.array_len as usize) {
            // SAFETY: the index is inside the array.
            unsafe { self.0.array.add(index).write(item.copied()) }
        }
    }

    /// Sets the value of one node.
    ///
    /// # Safety
    /// As for [`initialise_items`](Self::initialise_items), and the table has that node, with a key in it.
    #[inline(always)]
    pub(super) unsafe fn initialise_node(self, index: usize, value: Value) {
        // SAFETY: the caller's.
        unsafe { (*self.0.nodes.add(index)).value = value }
    }
}
