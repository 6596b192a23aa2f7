/// An attribute, and its bytes.
pub type Setting = (i32, Vec<u8>);

/// Every attribute of a library's descriptors, as they are when they have just been created.
pub struct Defaults {
    pub operation: Vec<Setting>,
    pub layout: Vec<Setting>,
}
