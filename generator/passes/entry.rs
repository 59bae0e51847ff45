//! The bodies of entry points. A scalar or packed form calls its wrapper, and any other vector is two halves.

use super::Library;
use crate::base::types::{Scalar, Space, Type};
use crate::expand::{Overload, OverloadId};
use crate::ir::Binary;
use crate::ir::Function;
use crate::ir::{Builder, Callee, Op, Value};
use crate::spec::records::Vectors;

struct Entry<'a> {
    library: &'a Library<'a>,
    overload: &'a Overload,
    builder: Builder,
}

impl<'a> Library<'a> {
    pub fn entry_function(&self, id: OverloadId) -> Function<'a> {
        let signature = self.entry_signature(id);
        let mut entry = Entry {
            library: self,
            overload: &self.catalog().overloads[id],
            builder: Builder::default(),
        };
        let result = entry.build(signature.values());
        Function::new(signature, entry.builder.finish(result))
    }
}

impl Entry<'_> {
    fn build(&mut self, mut arguments: Vec<Value>) -> Value {
        let Overload {
            instance,
            lanes,
            broadcast,
            ..
        } = *self.overload;
        if lanes == 1 {
            self.scalar(arguments)
        } else if broadcast {
            for &at in &self.library.catalog().declaration(instance).broadcast {
                arguments[at] = self.builder.broadcast(&arguments[at], lanes);
            }
            self.form(lanes, arguments)
        } else if let Some(packed) = self.library.packed_form(instance, lanes) {
            self.builder
                .call(Callee::Wrapper(packed), arguments, &self.overload.result)
        } else if lanes == 3
            && self.library.packed_form(instance, 4).is_some()
            && arguments.iter().all(|each| each.ty.as_pointer().is_none())
        {
            let padded = self.varying(&arguments, |builder, value| {
                builder.shuffle(value, value, vec![0, 1, 2, 2])
            });
            let result = self.form(4, padded);
            if result.ty == Type::Void {
                result
            } else {
                self.builder.slice(&result, 0, 3)
            }
        } else {
            self.halves(&arguments)
        }
    }

    fn scalar(&mut self, mut arguments: Vec<Value>) -> Value {
        let instance = &self.library.catalog().instances[self.overload.instance];
        if self.overload.variadic {
            // On this target a `va_list` is one pointer, to the arguments.
            let bytes = Type::pointer(Space::Private, Scalar::U8.into());
            let list = self.builder.alloca(&bytes, 1);
            let untyped = self.builder.bitcast(&list, &bytes);
            self.builder.call(
                Callee::External("llvm.va_start".into()),
                vec![untyped],
                &Type::Void,
            );
            arguments.push(self.builder.load(&list));
        }
        let passed = arguments
            .iter()
            .zip(&instance.params)
            .map(|(value, param)| self.builder.bitcast(value, &param.ty))
            .collect();
        let result = self.builder.call(
            Callee::Wrapper(self.overload.instance),
            passed,
            &instance.result,
        );
        match self.is_mask() {
            true => self.builder.cast(&result, &self.overload.result),
            false => self.builder.bitcast(&result, &self.overload.result),
        }
    }

    fn halves(&mut self, arguments: &[Value]) -> Value {
        let lanes = self.overload.lanes;
        let split = lanes.div_ceil(2);
        let low = self.part(arguments, 0, split);
        let high = self.part(arguments, split, lanes - split);
        let whole = &self.overload.result;
        match lanes {
            _ if *whole == Type::Void => high,
            2 => self.builder.gather(whole, vec![low, high]),
            3 => {
                let longer = self.builder.shuffle(&low, &low, vec![0, 1, 1]);
                self.builder
                    .push(whole, Op::Insert(longer, high, Value::index(2)))
            }
            _ => self.builder.shuffle(&low, &high, (0..lanes).collect()),
        }
    }

    /// The result for `count` lanes from `first` on.
    fn part(&mut self, arguments: &[Value], first: u8, count: u8) -> Value {
        let arguments = self.varying(arguments, |builder, value| {
            if value.ty.as_pointer().is_none() {
                return builder.slice(value, first, count);
            }
            let elements = builder.bitcast(value, &value.ty.with_lanes(1));
            let start = builder.offset(&elements, first.into());
            builder.bitcast(&start, &value.ty.with_lanes(count))
        });
        let result = self.form(count, arguments);
        if count > 1 || !self.is_mask() {
            return result;
        }
        let one = self
            .builder
            .cast(&result, &self.overload.result.with_lanes(1));
        self.builder
            .binary(Binary::Sub, &Value::splat(&one.ty, 0), &one)
    }

    /// Changes every argument but the uniform ones.
    fn varying(
        &mut self,
        arguments: &[Value],
        change: impl Fn(&mut Builder, &Value) -> Value,
    ) -> Vec<Value> {
        let uniform = &self
            .library
            .catalog()
            .declaration(self.overload.instance)
            .uniform;
        let each = |(at, value): (usize, &Value)| {
            if uniform.contains(&at) {
                value.clone()
            } else {
                change(&mut self.builder, value)
            }
        };
        arguments.iter().enumerate().map(each).collect()
    }

    /// Calls the entry point with this many lanes.
    fn form(&mut self, lanes: u8, arguments: Vec<Value>) -> Value {
        let catalog = self.library.catalog();
        let id = catalog
            .form(self.overload.instance, lanes)
            .expect("a vector rule gives every width");
        self.builder
            .call(Callee::Entry(id), arguments, &catalog.overloads[id].result)
    }

    fn is_mask(&self) -> bool {
        self.library
            .catalog()
            .declaration(self.overload.instance)
            .vectors
            == Some(Vectors::Mask)
    }
}
