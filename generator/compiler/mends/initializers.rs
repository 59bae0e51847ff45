//! The back end lays out an initial value by rules of its own, which lose padding and mistake halves. So each becomes
//! plain bytes and addresses, as the data layout places them.

use anyhow::{Context, Result, bail, ensure};

use crate::llvm::{Address, Layout, Module, Opcode, TypeKind, Value, ValueKind};

const ADDRESS_BYTES: usize = 8;

pub fn mend(module: Module<'_>) -> Result<()> {
    for variable in module
        .variables()
        .into_iter()
        .filter(|each| !each.is_intrinsic())
    {
        let layout = module.layout();
        // Loads and stores reach a 3-vector's padding, which it leaves out. From 22, loads widen up to the alignment.
        let step = if module.context().version() < 22 {
            1
        } else {
            variable.alignment().clamp(1, 16)
        };
        let size = |value: Value<'_>| layout.size(value.ty()).next_multiple_of(step.into());
        let is_padded = |value: Value<'_>| layout.stored_size(value.ty()) < size(value);
        let is_blank = |value: Value<'_>| value.is_zero() || value.is_undefined();
        let Some(old) = variable
            .initializer()
            .filter(|&old| is_padded(old) || !is_blank(old) && !is_plain(old))
        else {
            continue;
        };
        let mut image = Image {
            module,
            layout,
            bytes: vec![0; size(old) as usize],
            addresses: Vec::new(),
        };
        let new = image.write(old, 0).and_then(|()| image.constant());
        let new = new
            .with_context(|| format!("PTX cannot hold the initial value of {}", variable.name()))?;
        let new = if old.is_undefined() {
            new.ty().undefined()
        } else {
            new
        };
        if new != old {
            let heir =
                variable.succeed_variable(new.ty(), variable.ty().space().unwrap_or_default());
            heir.set_initializer(new);
            if !image.addresses.is_empty() {
                heir.set_alignment(heir.alignment().max(ADDRESS_BYTES as u32));
            }
            variable.replace(heir.cast_constant(variable.ty()));
        }
    }
    Ok(())
}

/// Whether it is a number that the back end knows, or an array of them. An integer can be an address in disguise.
fn is_plain(value: Value<'_>) -> bool {
    let ty = value.ty();
    match ty.kind() {
        TypeKind::ARRAY if value.is_zero() || value.is_undefined() => true,
        TypeKind::ARRAY if value.is_data() => is_plain(value.constant_part(0)),
        TypeKind::ARRAY => value.operands().into_iter().all(is_plain),
        TypeKind::INTEGER => {
            value.kind() == ValueKind::INTEGER && [8, 16, 32, 64].contains(&ty.width())
        }
        kind => matches!(kind, TypeKind::FLOAT | TypeKind::DOUBLE),
    }
}

struct Image<'c> {
    module: Module<'c>,
    layout: Layout<'c>,
    bytes: Vec<u8>,
    /// In the order of their offsets.
    addresses: Vec<(usize, Address<'c>)>,
}

impl<'c> Image<'c> {
    fn write(&mut self, value: Value<'c>, offset: usize) -> Result<()> {
        let ty = value.ty();
        if value.is_zero() || value.is_undefined() {
            return Ok(());
        }
        if let Some(address) = value.address(self.layout) {
            self.addresses.push((offset, address));
        } else if value.opcode() == Opcode::INT_TO_PTR {
            self.write(value.operand(0), offset)?;
        } else if ty.part_count() > 0 && value.opcode() == Opcode::NONE {
            ensure!(!ty.scalar().is_integer(1), "it has a vector of bits");
            for at in 0..ty.part_count() {
                self.write(
                    value.constant_part(at),
                    offset + self.layout.offset(ty, at) as usize,
                )?;
            }
        } else if matches!(value.kind(), ValueKind::INTEGER | ValueKind::FLOAT) {
            let bytes = value.number_bytes(self.layout);
            self.bytes[offset..][..bytes.len()].copy_from_slice(&bytes);
        } else {
            bail!("it has {value}, which is neither a number nor an address");
        }
        Ok(())
    }

    fn constant(&self) -> Result<Value<'c>> {
        let context = self.module.context();
        if self.addresses.is_empty() {
            return Ok(context.constant_bytes(&self.bytes));
        }
        let mut bytes = self.bytes.clone();
        // LLVM 14 writes such a value as whole words.
        bytes.resize(bytes.len().next_multiple_of(ADDRESS_BYTES), 0);
        let mut fields = Vec::new();
        let mut done = 0;
        for &(offset, address) in &self.addresses {
            ensure!(
                offset.is_multiple_of(ADDRESS_BYTES) || context.version() > 14,
                "it has a pointer that is not aligned, which needs LLVM 15 or later"
            );
            fields.extend((done < offset).then(|| context.constant_bytes(&bytes[done..offset])));
            fields.push(address.constant());
            done = offset + ADDRESS_BYTES;
        }
        fields.extend((done < bytes.len()).then(|| context.constant_bytes(&bytes[done..])));
        Ok(context.packed_constant(&fields))
    }
}
