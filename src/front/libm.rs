//! The standard functions whose result depends on their arguments alone.

use crate::scop::Scalar;

/// Each also has a `float` and a `long double` form.
const REAL: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 \
    expm1 fabs fdim floor fma fmax fmin fmod hypot j0 j1 jn ldexp log log10 log1p log2 logb nan nearbyint \
    nextafter pow remainder rint round scalbn sin sinh sqrt tan tanh tgamma trunc y0 y1 yn inf huge_val \
    cabs carg cimag creal";
const COMPLEX: &str = "cacos casin catan ccos ccosh cexp clog conj cpow csin csinh csqrt ctan ctanh";
const INT: &str = "abs ilogb ilogbf isfinite isinf isinf_sign isnan isnormal signbit isgreater isless \
    popcount popcountl popcountll clz clzl clzll ctz ctzl ctzll";
const LONG: &str = "labs lrint lrintf lround lroundf expect";
const LONG_LONG: &str = "llabs llrint llrintf llround llroundf";

/// The type of the function's result, if it is one of these.
pub fn result(name: &str) -> Option<Scalar> {
    let name = name.strip_prefix("__builtin_").unwrap_or(name);
    let families = [
        (REAL, "", Scalar::Double),
        (REAL, "f", Scalar::Float),
        (REAL, "l", Scalar::LongDouble),
        (COMPLEX, "", Scalar::DoubleComplex),
        (COMPLEX, "f", Scalar::FloatComplex),
        (INT, "", Scalar::Int),
        (LONG, "", Scalar::Long),
        (LONG_LONG, "", Scalar::LongLong),
    ];
    let has = |list: &str, suffix: &str| {
        name.strip_suffix(suffix).is_some_and(|stem| list.split_whitespace().any(|known| known == stem))
    };
    families.into_iter().find(|(list, suffix, _)| has(list, suffix)).map(|family| family.2)
}
