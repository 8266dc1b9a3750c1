! Pointers that are apart, that overlap, and that run backward; an optional array; and a size that has changed since the entry.
module shifts
  implicit none
contains
  subroutine add(n, p, q, extra)
    integer :: n, i, j
    real, pointer :: p(:, :), q(:, :)
    real, optional :: extra(n)
    !$pragma scop
    do i = 1, n
      do j = 1, n
        p(i, j) = p(i, j) + q(j, i)
      end do
    end do
    !$pragma endscop
    n = n - 1
    if (present(extra)) then
      !$pragma scop
      extra = extra * 2
      !$pragma endscop
    end if
  end subroutine
end module

program main
  use shifts
  implicit none
  real, target :: a(12, 6)
  real, pointer :: p(:, :), q(:, :)
  real :: extra(6)
  integer :: i, n
  a = reshape([(1.0 / i, i = 1, 72)], shape(a))
  extra = 1
  n = 6
  p => a(1:6, 1:3)
  q => a(1:6, 4:6)
  n = 3
  call add(n, p, q)
  p => a(1:6, :)
  q => a(8:3:-1, :)
  n = 6
  call add(n, p, q, extra)
  call add(n, p, p)
  print '(8z9)', a, extra
end program
