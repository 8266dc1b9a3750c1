! Teams that the region starts, with private numbers, counters that are private without a clause, and a reduction.
! fast
subroutine sweep(n, a, b, hits)
  implicit none
  integer :: n, hits, i, j
  real(8) :: a(n, n), b(n, n), mean
  !$pragma scop
  !$omp parallel do private(mean) reduction(+: hits) &
  !$omp& schedule(static) if(n > 4)
  do j = 2, n - 1
    do i = 2, n - 1
      mean = (a(i - 1, j) + a(i + 1, j)) + (a(i, j - 1) + a(i, j + 1))
      b(i, j) = mean / 4
      if (mean > 2) hits = hits + 1
    end do
  end do
  !$omp end parallel do
  !$pragma endscop
  !$pragma scop
  !$OMP PARALLEL DEFAULT(SHARED)
  !$OMP DO COLLAPSE(2)
  do j = 1, n
    do i = 1, n
      a(i, j) = a(i, j) - b(j, i)
    end do
  end do
  !$OMP END DO
  !$OMP DO
  do j = 1, n
    b(:, j) = a(j, :)
  end do
  !$OMP END DO NOWAIT
  !$OMP END PARALLEL
  !$pragma endscop
end subroutine

program main
  implicit none
  real(8) :: a(23, 23), b(23, 23)
  integer :: i, hits
  a = reshape([(mod(i * i, 19) / 17d0, i = 1, 23 * 23)], shape(a))
  b = 0
  hits = 0
  call sweep(23, a, b, hits)
  print '(4z17)', a, b, hits
end program
