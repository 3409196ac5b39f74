# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's functions take each argument either by position or by keyword, and often under another name than
    # TensorFlow's. This wraps every function that {Signatures} declares, so that it takes TensorFlow's arguments in
    # either way. It also defines the declared aliases.
    module Bindings
      # This function binds its own arguments. Wrapping it would slow the building of a graph by a quarter.
      SELF_BOUND = "convert_to_tensor"

      # The wrappers for one class or module. It is prepended last, so it comes before any patch of the same functions.
      class Front < Module
        def add(name, signature)
          define_method(name) do |*given_arguments, **given_keywords, &block|
            arguments, keywords = signature.bind(given_arguments, given_keywords)
            result = super(*arguments, **keywords, &block) # steep:ignore
            if keywords[:name] && result.is_a?(TensorStream::Operation)
              result.graph.note_requested_name(keywords[:name], result)
            end
            result
          end
        end
      end

      def self.install(entries)
        fronts = {}
        entries.each do |entry|
          if entry.is_a?(Signatures::Alias)
            define_alias(entry)
          elsif entry.label != SELF_BOUND
            owner, name = Signatures.locate(entry.label)
            fronts[owner] ||= Front.new
            fronts[owner].add(name, entry)
          end
        end
        fronts.each { |owner, front| owner.prepend(front) }
      end

      # Not `alias_method`, as the target may belong to another object: `nn.tanh` calls `TensorStream.tanh`.
      def self.define_alias(entry)
        owner, name = Signatures.locate(entry.label)
        path, _dot, function = entry.target.rpartition(".")
        receiver = Signatures.receiver(path)
        owner.define_method(name) do |*arguments, **keywords, &block|
          receiver.public_send(function, *arguments, **keywords, &block)
        end
      end
      private_class_method :define_alias
    end
  end
end
