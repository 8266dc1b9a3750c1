! Bounds and subscripts that are data, a loop that data ends, and cases.
! fast
subroutine rows(n, starts, columns, values, x, y, mode)
  implicit none
  integer :: n, starts(n + 1), columns(*), mode, i, k, steps
  real(8) :: values(*), x(n), y(n), t
  !$pragma scop
  do i = 1, n
    y(i) = 0
    do k = starts(i), starts(i + 1) - 1
      y(i) = y(i) + values(k) * x(columns(k))
    end do
  end do
  do i = 1, n
    t = y(i)
    steps = 0
    do while (t > 1)
      t = t / 2; steps = steps + 1
      if (steps == 3) exit
    end do
    select case (mode)
    case default
      x(i) = 0
    case (1, 3:5)
      if (i > 1 .and. y(max(i - 1, 1)) > 1) x(i) = t + steps
    end select
  end do
  !$pragma endscop
end subroutine

program main
  implicit none
  integer :: i
  real(8) :: x(6), y(6)
  x = [(1.5d0 * i, i = 1, 6)]
  call rows(6, [1, 3, 4, 7, 9, 11, 13], [(mod(5 * i, 6) + 1, i = 1, 12)], [(1d0 / i, i = 1, 12)], x, y, 4)
  print '(4z17)', x, y
end program
