# frozen_string_literal: true

module TensorStreamRs
  module Distributed
    # What started this process: Open MPI's mpirun, Slurm's srun, or nothing.
    # @api private
    module Launcher
      LIBRARY = RUBY_PLATFORM.include?("darwin") ? "libmpi.40.dylib" : "libmpi.so.40"
      # mpirun and its daemons, in Open MPI 4 and 5.
      PROGRAMS = %w[mpirun mpiexec orterun orted prterun prte prted].freeze
      # How long the launcher has to end by itself after the ranks have lost each other.
      GRACE_SECONDS = 4

      class << self
        # The libmpi to load. It must be of the launcher's own installation, which the system's loader may not search.
        def library
          ENV.fetch("TENSOR_STREAM_MPI_LIBRARY") do
            program = running_program || mpirun_on_path
            beside = %w[lib lib64].map { |folder| File.expand_path("../../#{folder}/#{LIBRARY}", program) } if program
            beside&.find { |path| File.file?(path) } || LIBRARY
          end
        end

        # Raises if the launcher started other processes that Open MPI does not find, as each would then train alone.
        # @param size [Integer] the number of ranks that it finds
        def check(size)
          launched = ENV["OMPI_COMM_WORLD_SIZE"] || ENV["PMI_SIZE"]
          return check_slurm(size) unless launched
          return if Integer(launched) == size

          raise TensorStream::ValueError,
            "the launcher started #{launched} ranks, but Open MPI finds #{size}; use Open MPI's own mpirun"
        end

        # mpirun would wait for a machine that is cut off until TCP gives up, a quarter of an hour later.
        # Two signals end it at once.
        def end_later
          program = "/proc/#{Process.ppid}/comm"
          name = File.read(program).chomp if File.exist?(program)
          return unless name && PROGRAMS.include?(name)

          # The script outlives this process. It checks the name again, in case the id has been reused.
          script = "sleep #{GRACE_SECONDS}; grep -qx \"$2\" /proc/$1/comm && kill $1 && sleep 1 && kill $1"
          silent = {in: File::NULL, out: File::NULL, err: File::NULL}
          spawn("sh", "-c", script, "sh", Process.ppid.to_s, name, pgroup: true, **silent)
        end

        private

        # Only srun sets this variable. SLURM_NTASKS would not do: a batch script has it too, and is one process.
        def check_slurm(size)
          tasks = ENV["SLURM_STEP_NUM_TASKS"].to_i
          return unless tasks > 1 && size == 1

          raise TensorStream::ValueError,
            "srun started #{tasks} tasks without MPI, so each would train alone; use `srun --mpi=pmix` or mpirun. " \
            "For tasks that are meant to be independent, unset SLURM_STEP_NUM_TASKS"
        end

        # The nearest ancestor that is a launcher, as a shell script may lie between. nil on a system without /proc.
        def running_program
          pid = Process.ppid
          while pid.positive?
            program = File.readlink("/proc/#{pid}/exe")
            return program if PROGRAMS.include?(File.basename(program, ".*"))

            pid = File.binread("/proc/#{pid}/status")[/^PPid:\s*(\d+)/, 1].to_i
          end
        rescue SystemCallError
          nil
        end

        def mpirun_on_path
          candidates = ENV.fetch("PATH", "").split(File::PATH_SEPARATOR).map { |folder| File.join(folder, "mpirun") }
          found = candidates.find { |path| File.executable?(path) }
          File.realpath(found) if found
        end
      end
    end
  end
end
