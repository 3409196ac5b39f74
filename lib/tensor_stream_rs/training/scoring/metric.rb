# frozen_string_literal: true

module TensorStreamRs
  module Training
    # How one score is computed.
    #
    # - `terms` builds, from a {Scored}, tensors that add up over batches and ranks.
    # - `finish` makes the score of their totals, as one flat Array.
    # - `better` is `:min` or `:max`, or nil if that is not known.
    # - `ranked` terms are rows for a {Ranking}, which are kept and not added up.
    Metric = Struct.new(:terms, :finish, :better, :ranked, keyword_init: true)
  end
end
