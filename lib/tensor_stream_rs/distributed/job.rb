# frozen_string_literal: true

require "etc"
require "json"

module TensorStreamRs
  module Distributed
    # This process's membership of an MPI job, which begins when it is first asked for and ends at exit.
    # @api private
    module Job
      # This process's number, and the number of processes.
      Place = Struct.new(:rank, :size)
      # A graph that gathers the bytes in the placeholder `own` from every rank into `all`, and a session to run it.
      ByteGather = Struct.new(:session, :own, :all)

      LIBRARY = RUBY_PLATFORM.include?("darwin") ? "libmpi.40.dylib" : "libmpi.so.40"
      # Ruby must keep its own signal handlers, and a wait must not take the core from the backward pass.
      PARAMETERS = {"OMPI_MCA_opal_signal" => "", "OMPI_MCA_mpi_yield_when_idle" => "1"}.freeze
      LAUNCHERS = %w[mpirun mpiexec orterun orted prterun prted].freeze
      # How long the launcher has to end by itself after the ranks have lost each other.
      GRACE_SECONDS = 4
      JOINING = Mutex.new

      class << self
        # @return [Place] the first call joins the job
        def place
          @place || JOINING.synchronize { @place ||= Native.launched? ? join : Place.new(0, 1) }
        end

        # Every rank's value, in the ranks' order. Each travels as one line of JSON.
        def exchange(value)
          own_line = "#{JSON.generate(value, allow_nan: true)}\n"
          gather_text(own_line).lines.map { |line| JSON.parse(line, allow_nan: true) }
        end

        private

        def join
          PARAMETERS.each { |name, value| ENV[name] ||= value }
          rank, size = Native.join_ranks(ENV.fetch("TENSOR_STREAM_MPI_LIBRARY", LIBRARY))
          leave_at_exit(Process.pid)
          check_launcher(size)
          share_cores
          Place.new(rank, size)
        end

        # Under another MPI's launcher, each process would think itself the only one.
        def check_launcher(size)
          launched = Integer(ENV["OMPI_COMM_WORLD_SIZE"] || ENV["PMI_SIZE"] || size)
          return if launched == size

          raise TensorStream::ValueError,
            "the launcher started #{launched} ranks, but Open MPI finds #{size}; use Open MPI's own mpirun"
        end

        # Ranks that may run on the same cores of one machine divide them.
        def share_cores
          own = [Etc.uname[:nodename], allowed_cores]
          TensorStreamRs.share_cores(exchange(own).count(own))
        end

        # nil on a system that has no /proc.
        def allowed_cores
          status = "/proc/self/status"
          File.read(status)[/^Cpus_allowed_list.*/] if File.exist?(status)
        end

        # A rank that fails must not call MPI_Finalize: its abrupt exit is what makes the launcher end the others.
        def leave_at_exit(pid)
          at_exit do
            failure = $!
            next unless Process.pid == pid # A forked child is no rank.

            end_launcher_later if Native.ranks_failed?
            succeeded = failure.nil? || (failure.is_a?(SystemExit) && failure.success?)
            Native.leave_ranks if succeeded
          end
        end

        # mpirun would wait for a machine that is cut off until TCP gives up, a quarter of an hour later.
        # Two signals end it at once.
        def end_launcher_later
          program = "/proc/#{Process.ppid}/comm"
          name = File.read(program).chomp if File.exist?(program)
          return unless name && LAUNCHERS.include?(name)

          # The script outlives this process. It checks the name again, in case the id has been reused.
          script = "sleep #{GRACE_SECONDS}; grep -qx \"$2\" /proc/$1/comm && kill $1 && sleep 1 && kill $1"
          silent = {in: File::NULL, out: File::NULL, err: File::NULL}
          spawn("sh", "-c", script, "sh", Process.ppid.to_s, name, pgroup: true, **silent)
        end

        # Every rank's text, joined.
        def gather_text(text)
          gather = (@byte_gather ||= build_byte_gather)
          own_bytes = Tensor.from_binary(text, shape: [text.bytesize], dtype: :uint8)
          all_bytes = gather.session.run(gather.all, feed_dict: {gather.own => own_bytes}, as: :tensor)
          all_bytes.to_binary.force_encoding(Encoding::UTF_8)
        end

        def build_byte_gather
          gather = ByteGather.new(TensorStream::Session.new(:rust_evaluator))
          TensorStream.graph.as_default do
            gather.own = TensorStream.placeholder(:uint8, [nil])
            gather.all = Ops::Collectives.build(gather.own, kind: "gather", label: "(an object)")
          end
          gather
        end
      end
    end
  end
end
