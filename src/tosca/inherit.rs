//! Combining members that come from two places, such as a type and a definition that names it.

use std::sync::Arc;

use super::types::{
    Entity, Implementation, Interface, Named, Operation, Origin, Properties, Types,
};

impl Entity {
    /// Keeps what a definition said beyond its type, when this entity takes that one's place.
    pub fn inherit_from(&mut self, earlier: &Self, types: &Types) {
        let Some(plain) = earlier.type_id.map(|id| &types[id].members) else { return };
        let (own, said) = (&mut self.members, &earlier.members);
        overlay_refined(&mut own.properties, &said.properties, &plain.properties);
        overlay_refined(&mut own.attributes, &said.attributes, &plain.attributes);
        for (name, interface) in &said.interfaces {
            let plain = plain.interfaces.get(name);
            if plain.is_some_and(|plain| Arc::ptr_eq(plain, interface)) {
                continue;
            }
            let mut combined = (**interface).clone();
            if let Some(own) = own.interfaces.get(name) {
                combined.overlay(&own.beyond(plain.map(|plain| &**plain)));
            }
            own.interfaces.insert(name.clone(), Arc::new(combined));
        }
    }
}

/// The entries of `table` that are not simply those of `base`. An untouched member is shared.
fn changed<T>(table: &Named<Arc<T>>, base: &Named<Arc<T>>) -> Named<Arc<T>> {
    let is_changed = |(name, member): &(_, &Arc<T>)| {
        base.get::<Arc<str>>(*name).is_none_or(|base| !Arc::ptr_eq(base, member))
    };
    table.iter().filter(is_changed).map(|(name, member)| (name.clone(), member.clone())).collect()
}

fn overlay_refined(own: &mut Properties, said: &Properties, plain: &Properties) {
    for (name, property) in changed(said, plain) {
        if own.get(&name).is_none_or(|own| own.origin < Origin::Template) {
            own.insert(name, property);
        }
    }
}

impl Interface {
    fn beyond(&self, base: Option<&Self>) -> Self {
        let Some(base) = base else { return self.clone() };
        Self {
            inputs: changed(&self.inputs, &base.inputs),
            operations: changed(&self.operations, &base.operations),
            notifications: changed(&self.notifications, &base.notifications),
            ..*self
        }
    }

    /// Puts what `upper` says over what this one does.
    pub fn overlay(&mut self, upper: &Self) {
        self.incomplete |= upper.incomplete;
        overlay_operations(&mut self.operations, &upper.operations);
        overlay_operations(&mut self.notifications, &upper.notifications);
        self.inputs.extend(upper.inputs.clone());
        for (name, _) in upper.inputs.iter().filter(|(_, input)| input.origin == Origin::Template) {
            self.spread_input(name);
        }
    }

    /// A template's value for the whole interface beats what types give single operations.
    pub fn spread_input(&mut self, name: &str) {
        let Some(shared) = self.inputs.get(name) else { return };
        for operation in self.operations.values_mut() {
            if operation.inputs.get(name).is_some_and(|input| input.origin < Origin::Template) {
                let input = Arc::make_mut(&mut Arc::make_mut(operation).inputs[name]);
                input.value.clone_from(&shared.value);
                input.origin = Origin::Template;
            }
        }
    }
}

fn overlay_operations(lower: &mut Named<Arc<Operation>>, upper: &Named<Arc<Operation>>) {
    for (name, operation) in upper {
        let Some(combined) = lower.get_mut(name).map(Arc::make_mut) else {
            lower.insert(name.clone(), operation.clone());
            continue;
        };
        if operation.is_implemented() {
            combined.span = operation.span.clone();
        }
        combined.implementation.overlay(operation.implementation.clone());
        combined.inputs.extend(operation.inputs.clone());
        combined.outputs.extend(operation.outputs.clone());
    }
}

impl Implementation {
    /// A new primary replaces the whole. Without one, the rest adjusts what is inherited.
    pub fn overlay(&mut self, upper: Self) {
        if !upper.primaries.is_empty() {
            *self = upper;
            return;
        }
        if !upper.dependencies.is_empty() {
            self.dependencies = upper.dependencies;
        }
        self.timeout = upper.timeout.or(self.timeout);
        self.host = upper.host.or(self.host.take());
    }
}
