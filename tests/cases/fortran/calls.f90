! Pure, elemental and internal procedures, with private constants and local arrays.
! fast
module physics
  implicit none
  private
  public :: flux, limited, norm, exchange
  real, parameter :: gamma = 1.4, half = 1 / 2.0
contains
  pure real function flux(left, right)
    real, intent(in) :: left, right
    real :: mean
    mean = half * (left + right)
    flux = abs(mean) * gamma
    if (mean < 0) flux = -flux
  end function

  elemental function limited(x, bound) result(y)
    real, intent(in) :: x, bound
    real :: y
    y = max(-bound, min(x, bound))
    return
  end function

  pure real function norm(v)
    real, intent(in) :: v(0:)
    real :: squares(0:2)
    squares = v(0:2) ** 2
    norm = sqrt(squares(0) + squares(1) + squares(2))
  end function

  pure subroutine exchange(a, b)
    real, intent(inout) :: a, b
    real :: old
    old = a
    a = b
    b = old
  end subroutine
end module

program main
  use physics
  implicit none
  integer :: i, n, abs(2)
  real :: u(3, 12), f(12), scale
  n = 12
  abs = 0
  scale = 0.3
  u = reshape([(mod(i * i, 7) - 2.5, i = 1, 36)], shape(u))
  f = 0
  !$pragma scop
  do i = 1, n - 1
    f(i) = flux(u(1, i), right=u(1, at(i))) + norm(u(:, i))
    call exchange(u(2, i), u(3, at(i)))
  end do
  f = limited(f, 3 + scale * f(2))
  !$pragma endscop
  print '(8z9)', u, f
contains
  pure integer function at(k)
    integer, intent(in) :: k
    at = n + 1 - k
  end function
end program
