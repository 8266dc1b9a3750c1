! Array statements whose sides overlap, masks, forall, and the intrinsics on whole arrays.
! fast
module arrays
  implicit none
contains
  subroutine sections(n, a, b, v, w, order)
    integer, intent(in) :: n, order(n)
    double precision, intent(inout) :: a(n, n), b(:, :), v(-2:n - 3), w(n)
    !$pragma scop
    w(2:n) = w(1:n - 1) + w(2:n)
    w(:n - 2) = w(3:) * 0.5d0
    w = w(n:1:-1) - w
    v(:) = v / v(0)
    a(:, 2) = a(3, :) + v
    a = transpose(a) + b
    w(1:n:2) = -w(1:n:2)
    w = w(order) + v(order - 3)
    !$pragma endscop
  end subroutine

  subroutine masks(n, a, w)
    integer, intent(in) :: n
    double precision, intent(inout) :: a(n, n), w(n)
    integer :: i, j
    !$pragma scop
    where (a > 1) a = 1 / a
    where (w > 0.5d0)
      w = w - 1
      a(:, 1) = w
    elsewhere (w < -0.25d0)
      w = w * w
    elsewhere
      w = 3
    end where
    forall (i = 2:n, j = 1:n, i /= j) a(i, j) = a(j, i - 1) + i
    forall (i = 1:n, w(i) > 0)
      w(i) = -w(i)
      a(i, i) = w(n + 1 - i)
    end forall
    !$pragma endscop
  end subroutine

  subroutine reductions(n, a, b, w, total)
    integer, intent(in) :: n
    double precision, intent(inout) :: a(n, n), b(n, n), w(n), total
    !$pragma scop
    total = sum(a) + dot_product(w, a(2, :)) + sum(w, mask=w > 0) + count(a < 0)
    w = w / sum(abs(w)) + sum(b, dim=2)
    if (any(w > 0) .and. .not. all(a(:, 1) > 9)) total = total + size(a(2:n - 9, 1))
    total = total + maxval(abs(a))
    w = w + minval(b, 1)
    b = matmul(a, b)
    w = matmul(a, w) + matmul(anint(w), transpose(anint(b)))
    a = a - spread(w, 1, size(a, 1))
    !$pragma endscop
  end subroutine
end module

program main
  use arrays
  implicit none
  integer, parameter :: n = 9
  double precision :: a(n, n), b(n, n), v(n), w(n), total
  integer :: i
  a = reshape([(mod(i * i, 17) / 7d0 - 0.5d0, i = 1, n * n)], shape(a))
  b = reshape([(mod(i * 5, 11) / 3d0, i = 1, n * n)], shape(b))
  v = [(1d0 / i, i = 1, n)]
  w = [(sin(1d0 * i), i = 1, n)]
  call sections(n, a, b, v, w, [(mod(4 * i, n) + 1, i = 1, n)])
  print '(4z17)', a, v, w
  call masks(n, a, w)
  print '(4z17)', a, w
  call reductions(n, a, b, w, total)
  print '(4z17)', a, b, w, total
end program
