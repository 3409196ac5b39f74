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

      # Ruby must keep its own signal handlers, and a wait must not take the core from the backward pass.
      PARAMETERS = {"OMPI_MCA_opal_signal" => "", "OMPI_MCA_mpi_yield_when_idle" => "1"}.freeze
      JOINING = Mutex.new

      class << self
        # @return [Place] the first call joins the job
        def place
          @place || JOINING.synchronize { @place ||= Native.launched? ? join : alone }
        end

        # Every rank's value, in the ranks' order. Each travels as one line of JSON.
        def exchange(value)
          own_line = "#{JSON.generate(value, allow_nan: true)}\n"
          gather_text(own_line).lines.map { |line| JSON.parse(line, allow_nan: true) }
        end

        private

        def alone
          Launcher.check(1)
          Place.new(0, 1)
        end

        def join
          place = (@joined ||= start_mpi)
          Launcher.check(place.size)
          share_cores
          place
        end

        # MPI starts only once in a process, though the job may then be refused, and asked for again.
        def start_mpi
          PARAMETERS.each { |name, value| ENV[name] ||= value }
          rank, size = Native.join_ranks(Launcher.library)
          leave_at_exit(Process.pid)
          Place.new(rank, size)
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

            Launcher.end_later if Native.ranks_failed?
            succeeded = failure.nil? || (failure.is_a?(SystemExit) && failure.success?)
            Native.leave_ranks if succeeded
          end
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
