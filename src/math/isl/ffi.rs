//! isl's C interface, the context, and ownership of its objects.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::diagnostic::{Error, Result};

pub type Raw = *mut c_void;

pub const DIM_CST: c_int = 0;
pub const DIM_PARAM: c_int = 1;
pub const DIM_IN: c_int = 2;
pub const DIM_SET: c_int = 3;
pub const DIM_DIV: c_int = 4;

unsafe extern "C" {
    fn isl_ctx_alloc() -> Raw;
    fn isl_ctx_free(ctx: Raw);
    fn isl_ctx_abort(ctx: Raw);
    fn isl_ctx_resume(ctx: Raw);
    fn isl_ctx_set_max_operations(ctx: Raw, limit: c_ulong);
    fn isl_ctx_reset_operations(ctx: Raw);
    fn isl_options_set_on_error(ctx: Raw, value: c_int) -> c_int;
    pub fn isl_options_set_ast_build_atomic_upper_bound(ctx: Raw, value: c_int) -> c_int;
    pub fn isl_options_set_ast_build_detect_min_max(ctx: Raw, value: c_int) -> c_int;
    pub fn isl_options_set_ast_build_group_coscheduled(ctx: Raw, value: c_int) -> c_int;
    pub fn isl_options_set_ast_build_scale_strides(ctx: Raw, value: c_int) -> c_int;
    pub fn isl_options_set_schedule_serialize_sccs(ctx: Raw, value: c_int) -> c_int;
    pub fn isl_options_set_schedule_whole_component(ctx: Raw, value: c_int) -> c_int;
    pub fn isl_options_set_schedule_maximize_band_depth(ctx: Raw, value: c_int) -> c_int;
    pub fn isl_options_set_schedule_outer_coincidence(ctx: Raw, value: c_int) -> c_int;
    pub fn isl_options_set_schedule_max_coefficient(ctx: Raw, value: c_int) -> c_int;
    pub fn isl_options_set_schedule_max_constant_term(ctx: Raw, value: c_int) -> c_int;

    pub fn isl_val_int_from_si(ctx: Raw, value: c_long) -> Raw;
    pub fn isl_val_free(value: Raw) -> Raw;
    pub fn isl_val_copy(value: Raw) -> Raw;
    pub fn isl_val_mul(a: Raw, b: Raw) -> Raw;
    pub fn isl_val_is_int(value: Raw) -> c_int;
    pub fn isl_val_get_d(value: Raw) -> f64;
    pub fn isl_val_get_num_si(value: Raw) -> c_long;

    pub fn isl_id_alloc(ctx: Raw, name: *const c_char, user: Raw) -> Raw;
    pub fn isl_id_free(id: Raw) -> Raw;
    pub fn isl_id_get_name(id: Raw) -> *const c_char;
    pub fn isl_id_list_alloc(ctx: Raw, size: c_int) -> Raw;
    pub fn isl_id_list_add(list: Raw, id: Raw) -> Raw;

    pub fn isl_mat_alloc(ctx: Raw, rows: c_uint, columns: c_uint) -> Raw;
    pub fn isl_mat_set_element_si(mat: Raw, row: c_int, column: c_int, value: c_int) -> Raw;
    pub fn isl_mat_set_element_val(mat: Raw, row: c_int, column: c_int, value: Raw) -> Raw;
    pub fn isl_space_set_alloc(ctx: Raw, parameters: c_uint, dims: c_uint) -> Raw;
    pub fn isl_basic_set_from_constraint_matrices(
        space: Raw,
        equalities: Raw,
        inequalities: Raw,
        first: c_int,
        second: c_int,
        third: c_int,
        fourth: c_int,
    ) -> Raw;
    pub fn isl_basic_set_free(set: Raw) -> Raw;
    pub fn isl_basic_set_copy(set: Raw) -> Raw;
    pub fn isl_basic_set_is_empty(set: Raw) -> c_int;
    pub fn isl_basic_set_sample_point(set: Raw) -> Raw;
    pub fn isl_basic_set_get_constraint_list(set: Raw) -> Raw;
    pub fn isl_basic_set_list_size(list: Raw) -> c_int;
    pub fn isl_basic_set_list_get_at(list: Raw, at: c_int) -> Raw;
    pub fn isl_basic_set_list_free(list: Raw) -> Raw;
    pub fn isl_constraint_list_size(list: Raw) -> c_int;
    pub fn isl_constraint_list_get_at(list: Raw, at: c_int) -> Raw;
    pub fn isl_constraint_list_free(list: Raw) -> Raw;
    pub fn isl_constraint_free(constraint: Raw) -> Raw;
    pub fn isl_constraint_is_equality(constraint: Raw) -> c_int;
    pub fn isl_constraint_get_aff(constraint: Raw) -> Raw;
    pub fn isl_point_free(point: Raw) -> Raw;
    pub fn isl_point_is_void(point: Raw) -> c_int;
    pub fn isl_point_get_coordinate_val(point: Raw, kind: c_int, at: c_int) -> Raw;

    pub fn isl_aff_free(aff: Raw) -> Raw;
    pub fn isl_aff_dim(aff: Raw, kind: c_int) -> c_int;
    pub fn isl_aff_get_dim_name(aff: Raw, kind: c_int, at: c_uint) -> *const c_char;
    pub fn isl_aff_get_denominator_val(aff: Raw) -> Raw;
    pub fn isl_aff_get_constant_val(aff: Raw) -> Raw;
    pub fn isl_aff_get_coefficient_val(aff: Raw, kind: c_int, at: c_int) -> Raw;
    pub fn isl_aff_get_div(aff: Raw, at: c_int) -> Raw;

    pub fn isl_set_read_from_str(ctx: Raw, text: *const c_char) -> Raw;
    pub fn isl_set_free(set: Raw) -> Raw;
    pub fn isl_set_copy(set: Raw) -> Raw;
    pub fn isl_set_intersect(a: Raw, b: Raw) -> Raw;
    pub fn isl_set_union(a: Raw, b: Raw) -> Raw;
    pub fn isl_set_subtract(a: Raw, b: Raw) -> Raw;
    pub fn isl_set_gist(set: Raw, context: Raw) -> Raw;
    pub fn isl_set_coalesce(set: Raw) -> Raw;
    pub fn isl_set_compute_divs(set: Raw) -> Raw;
    pub fn isl_set_make_disjoint(set: Raw) -> Raw;
    pub fn isl_set_remove_redundancies(set: Raw) -> Raw;
    pub fn isl_set_remove_divs(set: Raw) -> Raw;
    pub fn isl_set_is_empty(set: Raw) -> c_int;
    pub fn isl_set_n_basic_set(set: Raw) -> c_int;
    pub fn isl_set_dim(set: Raw, kind: c_int) -> c_int;
    pub fn isl_set_get_dim_name(set: Raw, kind: c_int, at: c_uint) -> *const c_char;
    pub fn isl_set_project_out(set: Raw, kind: c_int, first: c_uint, count: c_uint) -> Raw;
    pub fn isl_set_from_params(set: Raw) -> Raw;
    pub fn isl_set_move_dims(set: Raw, to: c_int, to_at: c_uint, from: c_int, from_at: c_uint, count: c_uint) -> Raw;
    pub fn isl_set_dim_min(set: Raw, at: c_int) -> Raw;
    pub fn isl_set_dim_max(set: Raw, at: c_int) -> Raw;
    pub fn isl_set_dim_has_lower_bound(set: Raw, kind: c_int, at: c_uint) -> c_int;
    pub fn isl_set_dim_has_upper_bound(set: Raw, kind: c_int, at: c_uint) -> c_int;
    pub fn isl_set_get_basic_set_list(set: Raw) -> Raw;
    pub fn isl_set_get_space(set: Raw) -> Raw;
    pub fn isl_set_align_params(set: Raw, space: Raw) -> Raw;

    pub fn isl_pw_aff_read_from_str(ctx: Raw, text: *const c_char) -> Raw;
    pub fn isl_pw_aff_free(function: Raw) -> Raw;
    pub fn isl_pw_aff_copy(function: Raw) -> Raw;
    pub fn isl_pw_aff_add(a: Raw, b: Raw) -> Raw;
    pub fn isl_pw_aff_max(a: Raw, b: Raw) -> Raw;
    pub fn isl_pw_aff_tdiv_q(a: Raw, b: Raw) -> Raw;
    pub fn isl_pw_aff_union_add(a: Raw, b: Raw) -> Raw;
    pub fn isl_pw_aff_scale_val(function: Raw, factor: Raw) -> Raw;
    pub fn isl_pw_aff_scale_down_val(function: Raw, divisor: Raw) -> Raw;
    pub fn isl_pw_aff_floor(function: Raw) -> Raw;
    pub fn isl_pw_aff_coalesce(function: Raw) -> Raw;
    pub fn isl_pw_aff_intersect_params(function: Raw, set: Raw) -> Raw;
    pub fn isl_pw_aff_gist_params(function: Raw, set: Raw) -> Raw;
    pub fn isl_pw_aff_nonneg_set(function: Raw) -> Raw;
    pub fn isl_pw_aff_zero_set(function: Raw) -> Raw;
    pub fn isl_pw_aff_n_piece(function: Raw) -> c_int;
    pub fn isl_pw_aff_foreach_piece(
        function: Raw,
        visit: unsafe extern "C" fn(Raw, Raw, Raw) -> c_int,
        user: Raw,
    ) -> c_int;

    pub fn isl_union_set_read_from_str(ctx: Raw, text: *const c_char) -> Raw;
    pub fn isl_union_map_read_from_str(ctx: Raw, text: *const c_char) -> Raw;
    pub fn isl_union_map_copy(map: Raw) -> Raw;
    pub fn isl_union_set_free(set: Raw) -> Raw;
    pub fn isl_union_set_get_set_list(set: Raw) -> Raw;
    pub fn isl_set_list_size(list: Raw) -> c_int;
    pub fn isl_set_list_get_at(list: Raw, at: c_int) -> Raw;
    pub fn isl_set_list_free(list: Raw) -> Raw;
    pub fn isl_set_get_tuple_name(set: Raw) -> *const c_char;
    pub fn isl_schedule_constraints_on_domain(domain: Raw) -> Raw;
    pub fn isl_schedule_constraints_set_validity(constraints: Raw, map: Raw) -> Raw;
    pub fn isl_schedule_constraints_set_proximity(constraints: Raw, map: Raw) -> Raw;
    pub fn isl_schedule_constraints_set_coincidence(constraints: Raw, map: Raw) -> Raw;
    pub fn isl_schedule_constraints_compute_schedule(constraints: Raw) -> Raw;
    pub fn isl_schedule_read_from_str(ctx: Raw, text: *const c_char) -> Raw;
    pub fn isl_schedule_free(schedule: Raw) -> Raw;
    pub fn isl_schedule_get_root(schedule: Raw) -> Raw;
    pub fn isl_schedule_node_free(node: Raw) -> Raw;
    pub fn isl_schedule_node_get_type(node: Raw) -> c_int;
    pub fn isl_schedule_node_n_children(node: Raw) -> c_int;
    pub fn isl_schedule_node_get_child(node: Raw, at: c_int) -> Raw;
    pub fn isl_schedule_node_get_domain(node: Raw) -> Raw;
    pub fn isl_schedule_node_band_n_member(node: Raw) -> c_int;
    pub fn isl_schedule_node_band_get_partial_schedule(node: Raw) -> Raw;
    pub fn isl_multi_union_pw_aff_free(rows: Raw) -> Raw;
    pub fn isl_multi_union_pw_aff_get_union_pw_aff(rows: Raw, at: c_int) -> Raw;
    pub fn isl_union_pw_aff_free(row: Raw) -> Raw;
    pub fn isl_union_pw_aff_get_pw_aff_list(row: Raw) -> Raw;
    pub fn isl_pw_aff_list_size(list: Raw) -> c_int;
    pub fn isl_pw_aff_list_get_at(list: Raw, at: c_int) -> Raw;
    pub fn isl_pw_aff_list_free(list: Raw) -> Raw;
    pub fn isl_pw_aff_get_tuple_id(function: Raw, kind: c_int) -> Raw;

    pub fn isl_schedule_get_map(schedule: Raw) -> Raw;
    pub fn isl_schedule_get_domain(schedule: Raw) -> Raw;
    pub fn isl_union_map_free(map: Raw) -> Raw;
    pub fn isl_union_map_intersect_domain(map: Raw, domain: Raw) -> Raw;
    pub fn isl_union_map_get_map_list(map: Raw) -> Raw;
    pub fn isl_map_list_size(list: Raw) -> c_int;
    pub fn isl_map_list_get_at(list: Raw, at: c_int) -> Raw;
    pub fn isl_map_list_free(list: Raw) -> Raw;
    pub fn isl_map_read_from_str(ctx: Raw, text: *const c_char) -> Raw;
    pub fn isl_map_copy(map: Raw) -> Raw;
    pub fn isl_map_free(map: Raw) -> Raw;
    pub fn isl_map_dim(map: Raw, kind: c_int) -> c_int;
    pub fn isl_map_get_tuple_name(map: Raw, kind: c_int) -> *const c_char;
    pub fn isl_map_get_dim_name(map: Raw, kind: c_int, at: c_uint) -> *const c_char;
    pub fn isl_map_set_dim_name(map: Raw, kind: c_int, at: c_uint, name: *const c_char) -> Raw;
    pub fn isl_map_involves_dims(map: Raw, kind: c_int, first: c_uint, count: c_uint) -> c_int;
    pub fn isl_map_project_out(map: Raw, kind: c_int, first: c_uint, count: c_uint) -> Raw;
    pub fn isl_map_intersect_domain(map: Raw, domain: Raw) -> Raw;
    pub fn isl_map_is_single_valued(map: Raw) -> c_int;
    pub fn isl_map_domain(map: Raw) -> Raw;
    pub fn isl_set_set_dim_name(set: Raw, kind: c_int, at: c_uint, name: *const c_char) -> Raw;
    pub fn isl_pw_multi_aff_from_map(map: Raw) -> Raw;
    pub fn isl_pw_multi_aff_coalesce(function: Raw) -> Raw;
    pub fn isl_pw_multi_aff_gist(function: Raw, known: Raw) -> Raw;
    pub fn isl_pw_multi_aff_free(function: Raw) -> Raw;
    pub fn isl_pw_multi_aff_foreach_piece(
        function: Raw,
        visit: unsafe extern "C" fn(Raw, Raw, Raw) -> c_int,
        user: Raw,
    ) -> c_int;
    pub fn isl_multi_aff_get_aff(rows: Raw, at: c_int) -> Raw;
    pub fn isl_multi_aff_free(rows: Raw) -> Raw;

    pub fn isl_ast_build_from_context(context: Raw) -> Raw;
    pub fn isl_ast_build_free(build: Raw) -> Raw;
    pub fn isl_ast_build_set_iterators(build: Raw, names: Raw) -> Raw;
    pub fn isl_ast_build_node_from_schedule(build: Raw, schedule: Raw) -> Raw;
    pub fn isl_ast_build_expr_from_set(build: Raw, set: Raw) -> Raw;
    pub fn isl_ast_build_expr_from_pw_aff(build: Raw, function: Raw) -> Raw;
    pub fn isl_pw_aff_get_domain_space(function: Raw) -> Raw;
    pub fn isl_pw_aff_align_params(function: Raw, space: Raw) -> Raw;
    pub fn isl_ast_node_free(node: Raw) -> Raw;
    pub fn isl_ast_node_get_type(node: Raw) -> c_int;
    pub fn isl_ast_node_for_get_iterator(node: Raw) -> Raw;
    pub fn isl_ast_node_for_get_init(node: Raw) -> Raw;
    pub fn isl_ast_node_for_get_cond(node: Raw) -> Raw;
    pub fn isl_ast_node_for_get_inc(node: Raw) -> Raw;
    pub fn isl_ast_node_for_get_body(node: Raw) -> Raw;
    pub fn isl_ast_node_if_get_cond(node: Raw) -> Raw;
    pub fn isl_ast_node_if_get_then(node: Raw) -> Raw;
    pub fn isl_ast_node_if_has_else(node: Raw) -> c_int;
    pub fn isl_ast_node_if_get_else(node: Raw) -> Raw;
    pub fn isl_ast_node_block_get_children(node: Raw) -> Raw;
    pub fn isl_ast_node_user_get_expr(node: Raw) -> Raw;
    pub fn isl_ast_node_list_size(list: Raw) -> c_int;
    pub fn isl_ast_node_list_get_at(list: Raw, at: c_int) -> Raw;
    pub fn isl_ast_node_list_free(list: Raw) -> Raw;
    pub fn isl_ast_expr_free(expr: Raw) -> Raw;
    pub fn isl_ast_expr_get_type(expr: Raw) -> c_int;
    pub fn isl_ast_expr_get_val(expr: Raw) -> Raw;
    pub fn isl_ast_expr_get_id(expr: Raw) -> Raw;
    pub fn isl_ast_expr_get_op_type(expr: Raw) -> c_int;
    pub fn isl_ast_expr_get_op_n_arg(expr: Raw) -> c_int;
    pub fn isl_ast_expr_get_op_arg(expr: Raw, at: c_int) -> Raw;
}

struct Context(Raw);

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `isl_ctx_alloc`. If objects remain, isl declines to free it.
        unsafe { isl_ctx_free(self.0) }
    }
}

thread_local! {
    static CONTEXT: Context = {
        const ON_ERROR_CONTINUE: c_int = 1;
        // SAFETY: the option is set on the context just made.
        unsafe {
            let context = isl_ctx_alloc();
            isl_options_set_on_error(context, ON_ERROR_CONTINUE);
            Context(context)
        }
    };
}

/// The operations allowed for one call on sets: a few seconds.
const USUAL_BUDGET: u64 = 20_000_000;

/// This thread's context, with a fresh `budget` of operations.
pub fn context_within(budget: u64) -> Raw {
    let context = CONTEXT.with(|context| context.0);
    // SAFETY: the context lives as long as the thread.
    unsafe {
        isl_ctx_reset_operations(context);
        isl_ctx_set_max_operations(context, budget as c_ulong);
    }
    context
}

pub fn context() -> Raw {
    context_within(USUAL_BUDGET)
}

/// Runs `call`, and makes isl fail once `is_over`, which another thread asks now and then.
/// The budget of operations repeats exactly, but it counts a pivot as one however large the tableau has grown.
pub fn with_watchdog<T>(context: Raw, is_over: impl Fn() -> bool + Send, call: impl FnOnce() -> T) -> T {
    const POLL: Duration = Duration::from_millis(20);
    let shared = AtomicPtr::new(context);
    let (done, waiting) = channel::<()>();
    let result = std::thread::scope(|scope| {
        let shared = &shared;
        _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            while waiting.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if is_over() {
                    // SAFETY: this only sets a flag that isl polls, and the context outlives the scope.
                    unsafe { isl_ctx_abort(shared.load(Ordering::Relaxed)) };
                }
            }
        });
        let _done = done;
        call()
    });
    // SAFETY: the context is this thread's.
    unsafe { isl_ctx_resume(context) };
    result
}

pub fn gave_up() -> Error {
    Error::too_hard("the integer sets of this region are too complex to analyse")
        .remedy("mark a smaller region, or simplify its bounds and conditions")
}

/// isl's three-valued answer.
pub fn truth(answer: c_int) -> Result<bool> {
    if answer < 0 { Err(gave_up()) } else { Ok(answer != 0) }
}

pub fn size(answer: c_int) -> Result<c_int> {
    if answer < 0 { Err(gave_up()) } else { Ok(answer) }
}

pub fn c_text(text: &str) -> CString {
    CString::new(text).expect("isl is given only numbers and generated names")
}

/// # Safety
/// `name` is null or points to a C string.
pub unsafe fn rust_text(name: *const c_char) -> Result<String> {
    if name.is_null() { Err(gave_up()) } else { Ok(unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned()) }
}

/// An isl object, or null, with the function that frees it.
pub struct Owned(pub Raw, pub unsafe extern "C" fn(Raw) -> Raw);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: whoever built this paired the object with its own free function, which accepts null.
        unsafe { self.1(self.0) };
    }
}
